package cluster

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kiln-operator/kiln/internal/egress"
)

func kubeconfig(cluster, user string) []byte {
	return fmt.Appendf(nil, `
apiVersion: v1
kind: Config
current-context: c
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1", %s}}]
users: [{name: u, user: {%s}}]`, cluster, user)
}

func TestAKubeconfigMustBeCompleteInItself(t *testing.T) {
	g := NewWithT(t)
	g.Expect(parseKubeconfig(kubeconfig(``, `token: secret`))).To(HaveField("BearerToken", "secret"))
	for _, c := range []struct {
		data  []byte
		cause string
	}{
		{kubeconfig(``, `exec: {command: secret, apiVersion: client.authentication.k8s.io/v1}`), "runs a command"},
		{kubeconfig(``, `auth-provider: {name: secret}`), "runs a command"},
		{kubeconfig(``, `tokenFile: /secret`), "reads a file"},
		{kubeconfig(``, `client-certificate: /secret`), "reads a file"},
		{kubeconfig(``, `client-key: /secret`), "reads a file"},
		{kubeconfig(`certificate-authority: /secret`, ``), "reads a file"},
		{[]byte(`token: [secret`), "is not a kubeconfig"},
		{[]byte(`{apiVersion: v1, kind: Config, current-context: secret}`), "no usable current context"},
	} {
		g.Expect(parseKubeconfig(c.data)).Error().To(MatchError(And(ContainSubstring(c.cause), Not(ContainSubstring("secret")))))
	}
}

func TestNoConnectionIsMadeAfterHangingUp(t *testing.T) {
	g := NewWithT(t)
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	config := bytes.Replace(kubeconfig(`insecure-skip-tls-verify: true`, ``), []byte("https://127.0.0.1:1"), []byte(server.URL), 1)
	c, disconnect, err := dial(t.Context(), egress.Guard{}, config)
	g.Expect(err).NotTo(HaveOccurred())
	list := func() error {
		_, err := c.Core.Pods("a").List(t.Context(), metav1.ListOptions{})
		return err
	}
	g.Expect(list()).To(Satisfy(apierrors.IsNotFound))
	disconnect()
	// The first try may still fail on the connection that was closed.
	g.Eventually(list, "30s").Should(MatchError(errClosed))
}
