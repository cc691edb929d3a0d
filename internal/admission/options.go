package admission

import (
	"flag"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// off is the bind address that serves nothing.
const off = "0"

// Options configure the webhook.
type Options struct {
	// BindAddress is HOST:PORT, or "0" for no webhook.
	BindAddress string
	// Configuration names the MutatingWebhookConfiguration that is given the certificate authority.
	Configuration string
	// Secret is the NAMESPACE/NAME of the Secret through which replicas share the certificate.
	Secret string
	// Validity is how long a new certificate lasts.
	Validity time.Duration
	// Namespaces are those that the manager works in, or none for all. It has no flag of its own.
	Namespaces []string
}

// Serves reports whether the webhook is on.
func (o Options) Serves() bool { return o.BindAddress != off && o.BindAddress != "" }

// BindFlags adds the options to a flag set, with their defaults.
func (o *Options) BindFlags(flags *flag.FlagSet) {
	flags.StringVar(&o.BindAddress, "webhook-bind-address", off,
		`HOST:PORT on which to serve the admission rules, for clusters without MutatingAdmissionPolicy. "0" is off.`)
	flags.StringVar(&o.Configuration, "webhook-configuration", "kiln",
		"Name of the MutatingWebhookConfiguration whose certificate authority is kept up to date.")
	flags.StringVar(&o.Secret, "webhook-secret", "kiln-system/kiln-webhook",
		"NAMESPACE/NAME of the existing Secret in which the webhook's certificate is kept.")
	flags.DurationVar(&o.Validity, "webhook-certificate-validity", 365*24*time.Hour,
		"How long a webhook certificate lasts. It is replaced when a third of that is left.")
}

func (o Options) address() (host string, port int, err error) {
	host, text, err := net.SplitHostPort(o.BindAddress)
	if err == nil {
		port, err = strconv.Atoi(text)
	}
	if err != nil || port < 1 || port > 65535 {
		return "", 0, fmt.Errorf(`--webhook-bind-address is %q, and must be HOST:PORT or "0"`, o.BindAddress)
	}
	return host, port, nil
}

func (o Options) secret() (client.ObjectKey, error) {
	namespace, name, _ := strings.Cut(o.Secret, "/")
	if namespace == "" || name == "" {
		return client.ObjectKey{}, fmt.Errorf("--webhook-secret is %q, and must be NAMESPACE/NAME", o.Secret)
	}
	return client.ObjectKey{Namespace: namespace, Name: name}, nil
}
