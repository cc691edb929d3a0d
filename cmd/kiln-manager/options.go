package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap/zapcore"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/kiln-operator/kiln/internal/admission"
	"github.com/kiln-operator/kiln/internal/egress"
	"github.com/kiln-operator/kiln/internal/rights"
)

type options struct {
	namespaces []string
	shard      labels.Selector
	// classNamespace has the Secrets and CronJobs that classes name.
	classNamespace string

	leaderElect    bool
	leaseNamespace string
	leaseDuration  time.Duration

	metricsAddress, probeAddress, pprofAddress string

	version   bool
	logs      zap.Options
	admission admission.Options

	destinations, checkDestinations egress.Guard
	allowMissingRights, copySecrets bool
}

// bindFlags adds to --kubeconfig, which controller-runtime has put on the command line.
func (o *options) bindFlags(flags *flag.FlagSet) {
	o.shard = labels.Everything()
	flags.Func("namespaces", "The namespaces to work in, by comma. The default is all.", func(value string) error {
		o.namespaces = strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
		for _, namespace := range o.namespaces {
			if len(validation.IsDNS1123Label(namespace)) > 0 {
				return fmt.Errorf("%q is not the name of a namespace", namespace)
			}
		}
		return nil
	})
	flags.Func("selector", "A label selector for the releases and policies to work on. Managers with different selectors have different leases.",
		func(value string) (err error) {
			o.shard, err = labels.Parse(value)
			return err
		})
	flags.StringVar(&o.classNamespace, "class-namespace", "kiln-system",
		"The namespace of the Secrets and CronJobs that ReleaseClasses name. The policy kiln-rights must name the same.")
	flags.BoolVar(&o.copySecrets, "copy-secrets", false, "Copy the Secrets that a policy names in spec.config.secrets. It needs the rights to create, patch and delete Secrets.")
	flags.BoolVar(&o.leaderElect, "leader-elect", false, "Work only while holding the lease, so that several replicas can run.")
	flags.StringVar(&o.leaseNamespace, "leader-election-namespace", "", "The namespace of the lease. The default is the pod's own.")
	flags.DurationVar(&o.leaseDuration, "leader-election-lease-duration", 15*time.Second, "How long a standby waits for a leader that has gone silent.")
	flags.StringVar(&o.metricsAddress, "metrics-bind-address", "0", `HOST:PORT on which to serve /metrics. "0" is off.`)
	flags.StringVar(&o.probeAddress, "health-probe-bind-address", "0", `HOST:PORT on which to serve /healthz and /readyz. "0" is off.`)
	flags.StringVar(&o.pprofAddress, "pprof-bind-address", "0", `HOST:PORT on which to serve Go's profiles. "0" is off.`)
	flags.BoolVar(&o.allowMissingRights, rights.Flag, false,
		"Work even without the policies kiln-rights, kiln-approval and kiln-override. Whoever may write a release then has the operator's rights.")
	flags.BoolVar(&o.version, "version", false, "Print the version and exit.")
	o.logs.StacktraceLevel = zapcore.PanicLevel
	o.logs.BindFlags(flags)
	o.admission.BindFlags(flags)
	o.destinations.BindFlag(flags, egress.Flag, "checks, notifications and the kubeconfigs of other clusters may connect to. "+
		"The default is all but link-local and cloud metadata addresses.")
	o.checkDestinations.BindFlag(flags, "check-allowed-destinations", "checks and notifications may connect to, pods included. "+
		"For them, it takes the place of --"+egress.Flag+".")
}

// lease names the lease of this manager's shard.
func (o *options) lease() string {
	if o.shard.Empty() {
		return "kiln-manager"
	}
	sum := sha256.Sum256([]byte(o.shard.String()))
	return fmt.Sprintf("kiln-manager-%x", sum[:5])
}
