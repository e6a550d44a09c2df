#![no_main]

fragmenta_fuzz::target!(c_calls);
