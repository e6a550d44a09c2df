#![no_main]

fragmenta_fuzz::target!(record_path);
