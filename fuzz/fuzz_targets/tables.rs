#![no_main]

fragmenta_fuzz::target!(tables);
