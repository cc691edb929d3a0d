package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/kiln-operator/kiln/internal/egress"
)

const dialTimeout = 5 * time.Second

// dial connects through a transport of its own, so that disconnect closes every connection and nothing
// stays in client-go's cache of transports.
func dial(ctx context.Context, guard egress.Guard, kubeconfig []byte) (c *Cluster, disconnect func(), err error) {
	config, err := parseKubeconfig(kubeconfig)
	if err != nil {
		return nil, nil, err
	}
	config.UserAgent = rest.DefaultKubernetesUserAgent()
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, nil, fmt.Errorf("has unusable certificates: %w", err)
	}
	proxy, err := proxyFor(guard, config)
	if err != nil {
		return nil, nil, fmt.Errorf("has an unusable server: %w", err)
	}
	closable := &closableDialer{dialer: connrotation.NewDialer(guard.Dialer(net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}))}
	transport, err := rest.HTTPWrappersForConfig(config, utilnet.SetTransportDefaults(&http.Transport{
		Proxy: http.ProxyURL(proxy), DialContext: closable.dial, TLSClientConfig: tlsConfig, DisableCompression: config.DisableCompression,
		TLSHandshakeTimeout: dialTimeout, ResponseHeaderTimeout: 30 * time.Second, MaxResponseHeaderBytes: egress.MaxHeaderBytes,
		// Only a ping tells a watch with nothing to say from a route that is lost.
		HTTP2: &http.HTTP2Config{SendPingTimeout: dialTimeout, PingTimeout: 2 * dialTimeout},
	}))
	if err != nil {
		return nil, nil, fmt.Errorf("has unusable credentials: %w", err)
	}
	ctx, stop := context.WithCancel(ctx)
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if c, err = connect(ctx, config, &http.Client{Transport: checkedReplies{transport}, CheckRedirect: noRedirects}); err != nil {
		stop()
		return nil, nil, fmt.Errorf("has an unusable server: %w", err)
	}
	c.Remote = true
	return c, func() { stop(); closable.close() }, nil
}

// proxyFor returns the proxy, if any, through which a config's server is reached: its proxy-url, or else that of
// the operator's environment. It refuses a proxy or a server that the guard is sure to refuse. What a name
// resolves to is judged later, at each connection.
func proxyFor(guard egress.Guard, config *rest.Config) (*url.URL, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	choose := config.Proxy
	if choose == nil {
		choose = utilnet.NewProxierWithNoProxyCIDR(http.ProxyFromEnvironment)
	}
	proxy, err := choose(&http.Request{URL: server})
	switch {
	case err != nil:
		return nil, err
	case proxy == nil:
		return nil, guard.JudgeHost(server.Hostname())
	}
	if err := guard.JudgeHost(proxy.Hostname()); err != nil {
		return nil, fmt.Errorf("its proxy %w", err)
	}
	return proxy, guard.JudgeProxied(server.Hostname())
}

var errClosed = errors.New("the kubeconfig is no longer in use")

// closableDialer makes connections until it is closed. Watches outlive that by a moment, and would otherwise
// connect again with the old credentials, for good.
type closableDialer struct {
	dialer *connrotation.Dialer
	closed atomic.Bool
}

func (d *closableDialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := d.dialer.DialContext(ctx, network, address)
	// This comes second, so that a connection is either refused here or known to close.
	if err == nil && d.closed.Load() {
		return nil, errors.Join(errClosed, conn.Close())
	}
	return conn, err
}

func (d *closableDialer) close() {
	d.closed.Store(true)
	d.dialer.CloseAll()
}
