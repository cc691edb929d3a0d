package cluster

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/kiln-operator/kiln/internal/egress"
)

func kubeconfigOf(server, proxy string) []byte {
	return []byte(strings.Replace(string(kubeconfig(fmt.Sprintf("proxy-url: %q", proxy), "")), "https://127.0.0.1:1", server, 1))
}

func guardOf(g Gomega, entries string) egress.Guard {
	guard, err := egress.NewGuard(egress.Flag, strings.Fields(entries)...)
	g.Expect(err).NotTo(HaveOccurred())
	return guard
}

func connectTo(t *testing.T, allowed, server, proxy string) *Cluster {
	g := NewWithT(t)
	c, disconnect, err := dial(t.Context(), guardOf(g, allowed), kubeconfigOf(server, proxy))
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(disconnect)
	return c
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func listPods(t *testing.T, c *Cluster) error {
	_, err := c.Core.Pods("a").List(t.Context(), metav1.ListOptions{})
	return err
}

// proxyFor only judges: nothing is resolved, and no connection is made.
func TestAServerOrProxyThatIsNotAllowedIsRefusedAtOnce(t *testing.T) {
	g := NewWithT(t)
	for _, c := range []struct{ allowed, server, proxy, refusal string }{
		{"", "https://169.254.1.1", "", "metadata"},
		{"", "https://[fe80::1]", "", "metadata"},
		{"", "https://[::ffff:169.254.1.1]", "", "metadata"},
		{"", "100.100.100.200:443", "", "metadata"},
		{"", "https://east.example.com", "http://168.63.129.16", "its proxy 168.63.129.16"},
		{"", "https://[fd00:ec2::254]", "socks5://127.0.0.1:1", "metadata"},
		{"east.example.com", "https://192.0.2.1", "", "--allowed-destinations"},
		{"east.example.com", "https://east.example.com", "http://127.0.0.1:1", "its proxy 127.0.0.1"},
		{"127.0.0.1", "https://east.example.com", "http://127.0.0.1:1", "east.example.com is not an allowed"},
	} {
		config, err := parseKubeconfig(kubeconfigOf(c.server, c.proxy))
		g.Expect(err).NotTo(HaveOccurred())
		_, err = proxyFor(guardOf(g, c.allowed), config)
		g.Expect(err).To(And(MatchError(egress.ErrNotAllowed), MatchError(ContainSubstring(c.refusal))), "%+v", c)
	}
}

func TestWhatANameResolvesToIsJudged(t *testing.T) {
	g := NewWithT(t)
	byName := strings.Replace(serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the server was reached") }), "127.0.0.1", "localhost", 1)
	g.Expect(listPods(t, connectTo(t, "192.0.2.0/24", byName, ""))).To(MatchError(egress.ErrNotAllowed))
	g.Expect(listPods(t, connectTo(t, "192.0.2.0/24 east.test", "http://east.test", byName))).To(MatchError(egress.ErrNotAllowed))
}

func TestAnAllowedProxyIsUsed(t *testing.T) {
	g := NewWithT(t)
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) {
		g.Expect(r.Host).To(Equal("east.test"))
		_, _ = io.WriteString(w, `{"kind": "PodList", "apiVersion": "v1"}`)
	})
	g.Expect(listPods(t, connectTo(t, "127.0.0.1 east.test", "http://east.test", proxy))).To(Succeed())
}

// A reflector retries this error without listing again.
func TestARefusedConnectionIsKnownAsOne(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	server.Close()
	NewWithT(t).Expect(listPods(t, connectTo(t, "", server.URL, ""))).To(Satisfy(utilnet.IsConnectionRefused))
}
