# /etc/rackwright/agent.yaml
coordinator: coordinator.example:7443
# Needed until the agent has enrolled: the output of `lcmctl rack token row-a-07`.
token: rw1.row-a-07.00000000000000000000000000000000.0000000000000000000000000000000000000000000000000000000000000000
