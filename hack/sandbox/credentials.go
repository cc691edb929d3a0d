package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/kiln-operator/kiln/hack/toolchain"
)

const (
	certFile       = "tls.crt"
	keyFile        = "tls.key"
	signingKeyFile = "service-accounts.key"
	tokenFile      = "tokens.csv"
)

// ServingCert returns the files of a certificate for 127.0.0.1 that the sandbox's kubeconfigs trust.
func (s *Sandbox) ServingCert() (certPath, keyPath string) { return s.path(certFile), s.path(keyFile) }

// ServiceAccountConfig returns a client configuration like that of a pod with an existing ServiceAccount.
func (s *Sandbox) ServiceAccountConfig(ctx context.Context, namespace, name string) (*rest.Config, error) {
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64((365 * 24 * time.Hour).Seconds()))},
	}
	request, err := s.Client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("getting a token for %s/%s: %w", namespace, name, err)
	}
	config := rest.AnonymousClientConfig(s.Config)
	config.BearerToken, config.DisableCompression = request.Status.Token, false
	return config, nil
}

// WriteKubeconfig saves the server, certificate authority and token of a configuration as a kubeconfig.
func WriteKubeconfig(path string, config *rest.Config) error {
	const name = "kiln-sandbox"
	cluster := &clientcmdapi.Cluster{Server: config.Host, CertificateAuthorityData: config.CAData, DisableCompression: config.DisableCompression}
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}

func (s *Sandbox) kubeconfigOf(tool string) string { return s.path(tool + ".kubeconfig") }

// writeCredentials gives each program a user of its own, so that the audit log tells them apart.
func (s *Sandbox) writeCredentials(server string, addresses ...net.IP) error {
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("127.0.0.1", addresses, nil)
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	s.kubeletToken = rand.Text()
	tokens := fmt.Appendf(nil, "%s,kubelet,kubelet,system:masters\n", s.kubeletToken)
	for user, path := range map[string]string{
		"admin":                          s.Kubeconfig(),
		"system:kube-controller-manager": s.kubeconfigOf(toolchain.ControllerManager),
		"system:kube-scheduler":          s.kubeconfigOf(toolchain.Scheduler),
		"kruise-manager":                 s.kubeconfigOf(toolchain.Kruise),
	} {
		config := &rest.Config{Host: server, BearerToken: rand.Text(), DisableCompression: true, TLSClientConfig: rest.TLSClientConfig{CAData: certPEM}}
		if err := WriteKubeconfig(path, config); err != nil {
			return err
		}
		tokens = fmt.Appendf(tokens, "%s,%s,%s,system:masters\n", config.BearerToken, user, user)
	}
	return errors.Join(
		os.WriteFile(s.path(certFile), certPEM, 0o600),
		os.WriteFile(s.path(keyFile), keyPEM, 0o600),
		os.WriteFile(s.path(signingKeyFile), signingKey, 0o600),
		os.WriteFile(s.path(tokenFile), tokens, 0o600),
	)
}
