#![cfg_attr(fuzzing, no_main)]

rackwright_fuzz::target!(tftp);
