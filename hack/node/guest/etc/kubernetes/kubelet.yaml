apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
# Only the test's own network namespace can reach the node.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
# There is no systemd and no DNS.
cgroupDriver: cgroupfs
resolvConf: ""
# Nothing answers there. Without it every pod gets a warning.
clusterDNS: [127.0.0.1]
