package harness

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/operator"
	"github.com/kiln-operator/kiln/hack/sandbox"
	"github.com/kiln-operator/kiln/hack/toolchain"
)

// A site is a sandbox with what is installed on it. It lasts for a suite, or for one spec if it is private.
type site struct {
	*sandbox.Sandbox
	client  client.WithWatch
	dynamic dynamic.Interface
	options Options
	private bool
	// operator is set only in the process that runs it. metrics is its address.
	operator *operator.Operator
	metrics  string
}

func connect(s *sandbox.Sandbox) *site {
	scheme := runtime.NewScheme()
	Expect(errors.Join(clientgoscheme.AddToScheme(scheme), api.AddToScheme(scheme))).To(Succeed())
	return &site{
		Sandbox: s,
		client:  Must(client.NewWithWatch(s.Config, client.Options{Scheme: scheme})),
		dynamic: Must(dynamic.NewForConfig(s.Config)),
	}
}

func (o Options) sandbox() sandbox.Options {
	options := sandbox.Options{Kruise: !o.NoKruise, Emulate: o.Emulate, Network: o.Network}
	if o.Emulate == "" {
		options.Emulate, options.ControlPlane = os.Getenv("KILN_EMULATE"), os.Getenv(sandbox.ControlPlaneVariable)
	}
	return options
}

// startSite attaches to the sandbox in a directory, or starts one if that is empty.
func startSite(ctx context.Context, options Options, attach string) *site {
	GinkgoHelper()
	start := operator.StartSandbox
	if options.Kiln == KilnAbsent {
		start = sandbox.Start
	}
	var s *site
	if attach != "" {
		s = connect(Must(sandbox.Attach(ctx, attach)))
	} else {
		s = connect(Must(start(ctx, options.sandbox())))
	}
	s.options = options
	DeferCleanup(func() error { return errors.Join(s.Err(), s.Stop()) })

	if options.Kiln == KilnAPIOnly && attach != "" {
		Expect(s.ApplyCRDs(ctx, filepath.Join(Must(toolchain.Root()), "config", "crd"))).To(Succeed())
	}
	if options.Kiln == KilnRunning {
		s.operator = Must(operator.Install(ctx, s.Sandbox, Binary("kiln-manager")))
		s.metrics = s.operator.Metrics
		Expect(os.WriteFile(s.log(), nil, 0o600)).To(Succeed())
		DeferCleanup(func() {
			defer s.operator.Close()
			Expect(s.operator.Err()).To(Succeed())
			expectNoRace(s.log())
			expectNoRefusals(s.logLines(0, func(line string) bool { return !ofSomeSpec(line) }))
		})
		Expect(s.operator.Start(ctx, options.Flags...)).To(Succeed())
	}
	return s
}
