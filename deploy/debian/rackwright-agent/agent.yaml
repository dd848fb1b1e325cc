# The keys are in /usr/share/doc/lcmctl/configuration.md.
coordinator: localhost
# Needed until the agent has enrolled: the output of `lcmctl rack token RACK`.
#token:
