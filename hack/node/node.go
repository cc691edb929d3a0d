// Package node runs a real Kubernetes node, a kubelet with containerd and kube-proxy, in QEMU, and joins it to a sandbox.
// The processor is emulated, so it needs neither root nor KVM, and is slow. The sandbox, the node and a registry share a
// network namespace that leads nowhere:
//
//	test, API server, registry  192.0.2.1 ── tap ── 192.0.2.2  node
//	                                                 ├── pods      198.51.100.0/24
//	                                                 └── Services  203.0.113.0/24
//
// Call Prepare and Isolate. In the isolated process, call SetUpNetwork and StartRegistry, start a sandbox with Network,
// and call Start.
package node

import (
	"context"
	"errors"
	"net/netip"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kiln-operator/kiln/hack/process"
	"github.com/kiln-operator/kiln/hack/programs"
	"github.com/kiln-operator/kiln/hack/sandbox"
)

const (
	// Name is the node's name.
	Name = "real"
	// RegistryHost begins the name of every image that the node can pull.
	RegistryHost = hostAddress + ":5000"
	// PauseImage must be pushed before a pod can start. Its entrypoint should wait for a signal.
	PauseImage = RegistryHost + "/pause:1"

	hostAddress  = "192.0.2.1"
	nodeAddress  = "192.0.2.2"
	podRange     = "198.51.100.0/24"
	serviceRange = "203.0.113.0/24"
	tapDevice    = "tap0"
)

// Network is for the sandbox that the node joins.
var Network = &sandbox.Network{Address: netip.MustParseAddr(hostAddress), Services: netip.MustParsePrefix(serviceRange)}

// Start boots the node, and returns QEMU's process once the node is Ready. The node's logs are in the process's log.
func Start(ctx context.Context, s *sandbox.Sandbox) (*process.Process, error) {
	machine, err := Prepare(ctx)
	if err != nil {
		return nil, err
	}
	qemu, err := process.Command{Path: programs.QEMU.Path, Log: filepath.Join(s.Dir, "node.log"), Args: []string{
		"-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
		// Go needs no later processor than this, and each later instruction set is slower to emulate.
		"-accel", "tcg,tb-size=1024", "-cpu", "Nehalem", "-m", "4096",
		// With two processors under QEMU 7.2 the kernel can lock up, one of them waiting for ever for the other.
		"-smp", "1",
		// The kernel has NVMe and ext4 built in, so it needs no initramfs. Writes go to a file that is gone with QEMU.
		"-kernel", filepath.Join(machine, kernelFile),
		"-append", "root=/dev/nvme0n1 rw rootwait init=/init console=ttyS0 quiet panic=-1 mitigations=off",
		"-drive", "id=disk,if=none,format=raw,snapshot=on,file=" + filepath.Join(machine, diskFile), "-device", "nvme,drive=disk,serial=disk",
		"-netdev", "tap,id=net,script=no,downscript=no,ifname=" + tapDevice, "-device", "virtio-net-pci,netdev=net,romfile=",
		"-fw_cfg", "name=opt/kubeconfig,file=" + s.Kubeconfig(),
	}}.Start()
	if err != nil {
		return nil, err
	}
	err = qemu.Await(ctx, func(ctx context.Context) error {
		node, err := s.Client.CoreV1().Nodes().Get(ctx, Name, metav1.GetOptions{})
		if err == nil && !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}) {
			return errors.New("the node is not Ready")
		}
		return err
	})
	if err != nil {
		qemu.Kill()
		return nil, err
	}
	return qemu, nil
}
