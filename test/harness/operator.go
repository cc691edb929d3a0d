package harness

import (
	"io"
	"net/http"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kiln-operator/kiln/hack/operator"
	"github.com/kiln-operator/kiln/test/harness/proxy"
)

// A Manager is a cluster's operator in the hands of a spec. When the spec ends it is put back as it was.
type Manager struct {
	cluster *Cluster
	// Process is the operator itself.
	Process *operator.Operator
}

// Operator takes control of the cluster's operator. On the shared cluster only a Serial spec may: see OwnOperator.
func (c *Cluster) Operator() *Manager {
	GinkgoHelper()
	if c.manager != nil {
		return c.manager
	}
	if !c.site.ownOperator && !CurrentSpecReport().IsSerial {
		Fail("Other specs use this operator: mark the spec OwnOperator.")
	}
	// Ginkgo runs Serial specs in its first process, which is the one that started the operator.
	Expect(c.site.operator).NotTo(BeNil(), "this cluster has no operator")
	c.manager = &Manager{c, c.site.operator}
	if !c.site.ownOperator {
		DeferCleanup(func() {
			err := c.manager.Process.Err()
			c.manager.Kill()
			c.manager.Process.Config.Host = c.Sandbox.Config.Host
			if c.site.options.Kiln == KilnRunning {
				c.manager.Start()
			}
			Expect(err).To(Succeed())
		})
	}
	return c.manager
}

// Start starts the operator with extra flags, and returns once it is ready.
func (m *Manager) Start(flags ...string) {
	GinkgoHelper()
	Expect(m.Process.Start(m.cluster.Ctx, slices.Concat(m.cluster.site.options.Flags, flags)...)).To(Succeed())
}

// Stop ends the operator in good order.
func (m *Manager) Stop() { m.Process.Stop() }

// Kill ends the operator at once.
func (m *Manager) Kill() { m.Process.Kill() }

// Restart kills the operator and starts it with extra flags.
func (m *Manager) Restart(flags ...string) {
	GinkgoHelper()
	m.Kill()
	m.Start(flags...)
}

// Proxy restarts the operator behind a proxy, where it stays for the rest of the spec.
func (m *Manager) Proxy(flags ...string) *proxy.Proxy {
	GinkgoHelper()
	p := Must(proxy.Start(m.cluster.Sandbox))
	DeferCleanup(p.Close)
	m.Process.Config.Host = p.URL
	m.Restart(flags...)
	return p
}

// Another starts a further operator beside this one, until the spec ends. It logs to the same file, and
// serves no webhook.
func (m *Manager) Another(name string, flags ...string) *Manager {
	GinkgoHelper()
	c := m.cluster
	other := &Manager{c, Must(operator.New(c.Ctx, c.Sandbox, m.Process.Binary, c.Namespace+"-"+name))}
	other.Process.Log = m.Process.Log
	DeferCleanup(other.Kill)
	other.Start(flags...)
	return other
}

// Metrics returns the operator's metrics in Prometheus' text format. Any spec may ask.
func (c *Cluster) Metrics() string {
	GinkgoHelper()
	response, err := http.Get("http://" + c.site.metrics + "/metrics")
	Expect(err).NotTo(HaveOccurred())
	defer func() { _ = response.Body.Close() }()
	return string(Must(io.ReadAll(response.Body)))
}
