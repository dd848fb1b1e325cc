mod control_plane;
mod install;
mod support;
