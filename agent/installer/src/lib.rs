//! The init of Rackwright's install ramdisk.
