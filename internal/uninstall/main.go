// Package uninstall makes a cluster ready for Kiln's removal. The chart runs it before Helm deletes anything.
package uninstall

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/egress"
)

// A mode says what to do about unfinished releases and held workloads.
type mode string

const (
	// refuse changes nothing while there are any.
	refuse mode = "Refuse"
	// rollBack never lets an unreleased template out.
	rollBack mode = "Rollback"
	// handOver leaves the rest of each rollout to the workload's own controller.
	handOver mode = "HandOver"
)

type options struct {
	kubeconfig     string
	mode           mode
	timeout        time.Duration
	namespaces     []string
	leaseNamespace string
	rulesOnly      bool
	// destinations guards the connections to other clusters.
	destinations egress.Guard
	// helm is the command that makes a Helm release upgradable again.
	helm string
}

// Main runs "kiln-manager uninstall" with the arguments after that word, and returns the exit code.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	o, err := parse(args, stderr)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}
	log.SetLogger(logr.Discard())
	ctx, cancel := context.WithTimeoutCause(ctx, o.timeout, fmt.Errorf("%s have passed", o.timeout))
	defer cancel()
	u, err := connect(ctx, o, stdout)
	if err == nil {
		err = u.run(ctx)
	}
	if err == nil {
		return 0
	}
	// One line, because Helm prints a hook's log as one quoted string.
	message := fmt.Sprintf("Kiln cannot be uninstalled: %s.", err)
	if o.helm != "" {
		message += " Helm now lists Kiln as uninstalling. Before any upgrade, or to keep it, run: " + o.helm
	}
	fmt.Fprintln(stderr, message)
	return 1
}

func parse(args []string, stderr io.Writer) (options, error) {
	o := options{mode: refuse, namespaces: []string{metav1.NamespaceAll}}
	flags := flag.NewFlagSet("kiln-manager uninstall", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "The kubeconfig `file`. The default is kubectl's, or the pod's ServiceAccount.")
	flags.DurationVar(&o.timeout, "timeout", 4*time.Minute, "How long to wait for releases to end.")
	flags.StringVar(&o.leaseNamespace, "leader-election-namespace", "kiln-system", "The `namespace` of the managers' leases.")
	flags.BoolVar(&o.rulesOnly, "rules-only", false, "The cluster has the admission rules, and no manager or CRD.")
	o.destinations.BindFlag(flags, egress.Flag, "the kubeconfigs of other clusters may connect to, as for the manager.")
	flags.Func("unfinished", "What to do about unfinished releases and held workloads: Refuse (default), Rollback or HandOver.", func(value string) error {
		o.mode = mode(value)
		if !slices.Contains([]mode{refuse, rollBack, handOver}, o.mode) {
			return errors.New("must be Refuse, Rollback or HandOver")
		}
		return nil
	})
	flags.Func("namespaces", "Comma-separated `list` of the namespaces that Kiln works in. The default is all.", func(value string) error {
		o.namespaces = slices.Compact(slices.Sorted(strings.SplitSeq(value, ",")))
		if i := slices.IndexFunc(o.namespaces, func(name string) bool { return len(validation.IsDNS1123Label(name)) > 0 }); i >= 0 {
			return fmt.Errorf("%q is not the name of a namespace", o.namespaces[i])
		}
		return nil
	})
	flags.Func("helm-release", "`NAMESPACE/NAME/REVISION` of the Helm release, for the advice after a refusal.", func(value string) error {
		parts := strings.Split(value, "/")
		if len(parts) != 3 {
			return errors.New("must be NAMESPACE/NAME/REVISION")
		}
		o.helm = fmt.Sprintf("helm rollback %s %s --namespace %s", parts[1], parts[2], parts[0])
		return nil
	})
	err := flags.Parse(args)
	if err == nil && flags.NArg() > 0 {
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
		fmt.Fprintln(stderr, err)
	}
	return o, err
}

func connect(ctx context.Context, o options, out io.Writer) (*uninstaller, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("loading the kubeconfig: %w", err)
	}
	config.QPS = -1
	scheme := runtime.NewScheme()
	if err := errors.Join(api.AddToScheme(scheme), coordinationv1.AddToScheme(scheme), rbacv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	c, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, err
	}
	local, err := cluster.New(ctx, config)
	if err != nil {
		return nil, err
	}
	return &uninstaller{
		options: o, out: out, client: client.WithFieldOwner(c, api.FieldManager), local: local,
		remotes: remotes{pool: cluster.NewPool(ctx, local, o.destinations), open: map[client.ObjectKey]*cluster.Cluster{}},
	}, nil
}
