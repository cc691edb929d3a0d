package receiver

import (
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
)

// A client that gives up first says so over TLS, and then closes the socket. In between it still reads.
func TestHangSendsNothingToAClientThatIsLeaving(t *testing.T) {
	g := NewWithT(t)
	server := httptest.NewTLSServer(http.HandlerFunc(Hang))
	defer server.Close()
	connection, err := tls.Dial("tcp", server.Listener.Addr().String(), server.Client().Transport.(*http.Transport).TLSClientConfig)
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { _ = connection.Close() }()

	g.Expect(io.WriteString(connection, "POST / HTTP/1.1\r\nHost: hook\r\nContent-Length: 2\r\n\r\n{}")).Error().NotTo(HaveOccurred())
	g.Expect(connection.CloseWrite()).To(Succeed())

	reply, _ := io.ReadAll(connection)
	g.Expect(string(reply)).To(BeEmpty())
}
