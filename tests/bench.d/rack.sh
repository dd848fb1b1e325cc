# shellcheck shell=bash disable=SC2034 # Each side uses the constants.
# The simulated rack that each side gets afresh. The benchmark sets SERVERS and PROFILE.

BMC_NETWORK=127.1.1.0/25
BMC_PORT=8443
FACTORY_USERNAME='admin'
FACTORY_PASSWORD=factory-secret
CONTROL=127.1.0.1:18000

truth() { curl --fail --silent --show-error --max-time 60 "http://$CONTROL/servers"; }

# Usage: all_servers FILTER
all_servers() { truth | holds "length == $SERVERS and all($1)"; }

start_simulator() {
    cat >simulator.yaml <<END
control: $CONTROL
racks:
- name: bench
  servers: $SERVERS
  firstBmc: 127.1.1.10
  bmcPort: $BMC_PORT
  hostRelay: 127.1.2.1
  dhcpServer: 127.1.2.2:6767
  tftpPort: 6969
  factory: {username: $FACTORY_USERNAME, password: $FACTORY_PASSWORD}
  defaults: {profile: $PROFILE}
END
    start simulator rackwright-sim run --config simulator.yaml --dir simulator
    await "the simulator" grep -qx ready simulator.log
}
