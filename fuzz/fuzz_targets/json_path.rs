#![no_main]

fragmenta_fuzz::target!(json_path);
