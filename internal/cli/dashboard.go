package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/cli/browser"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kiln-operator/kiln/internal/cli/dashboard"
	"github.com/kiln-operator/kiln/internal/cli/kube"
)

type dashboardCommand struct {
	*env
	port                     uint16
	allNamespaces, noBrowser bool
}

// served is the output of dashboard -o json.
type served struct {
	URL string `json:"url"`
}

func newDashboard(e *env) *cobra.Command {
	d := &dashboardCommand{env: e}
	cmd := &cobra.Command{
		Use: "dashboard", Short: "Watch and control releases in a browser",
		Long: `Serve a dashboard on 127.0.0.1 until Ctrl-C, and open it in a browser.

It calls the API server as you, so it shows and does only what you may. It has all namespaces if
you may list their releases, and otherwise the present one.

The address ends in a token. Whoever has that, and can reach the port, acts as you.`,
		Example:           "  kubectl kiln dashboard\n  kubectl kiln dashboard -n shop --port 8090 --no-browser",
		ValidArgsFunction: cobra.NoFileCompletions,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) > 0:
				return usageError(cmd, errors.New("dashboard takes no names"))
			case d.allNamespaces && e.flags.Changed("namespace"):
				return usageError(cmd, errors.New("give either --namespace or --all-namespaces"))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return d.run(cmd.Context()) },
	}
	cmd.Flags().Uint16Var(&d.port, "port", 0, "The `port` to listen on (default: a free one)")
	cmd.Flags().BoolVar(&d.noBrowser, "no-browser", false, "Print the address, and do not open it")
	cmd.Flags().BoolVarP(&d.allNamespaces, "all-namespaces", "A", false, "Fail if you may not list the releases of all namespaces")
	return cmd
}

func (d *dashboardCommand) run(ctx context.Context) error {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(d.port))))
	if err != nil {
		return fmt.Errorf("%w; choose another --port, or leave it out", err)
	}
	defer func() { _ = listener.Close() }()
	options, err := d.watch(ctx)
	if err != nil {
		return err
	}
	board, address := dashboard.New(options), listener.Addr().String()
	where := "all namespaces"
	if options.Namespace != "" {
		where = "namespace " + options.Namespace
	}
	d.say("The dashboard for %s is at %s", where, board.URL(address))
	d.say("Whoever opens that address on this machine acts as you. Press Ctrl-C to stop.")
	if err := d.print(served{board.URL(address)}); err != nil {
		return err
	}
	if !d.noBrowser {
		go d.open(board.SingleUseURL(address))
	}
	server := &http.Server{Handler: board, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return context.Cause(ctx)
}

// open may last as long as the browser does.
func (d *dashboardCommand) open(url string) {
	browser.Stdout, browser.Stderr = io.Discard, io.Discard
	if err := browser.OpenURL(url); err != nil {
		d.warn(fmt.Sprintf("no browser could be started, so open the address yourself: %v", err))
	}
}

func (d *dashboardCommand) watch(ctx context.Context) (o dashboard.Options, err error) {
	client, err := d.connect(ctx)
	if err != nil {
		return o, err
	}
	if d.flags.Changed("namespace") {
		o.Namespace = client.Namespace
	}
	o.Cluster, err = dashboard.Watch(ctx, client.In(o.Namespace))
	if apierrors.IsForbidden(err) && o.Namespace == metav1.NamespaceAll && !d.allNamespaces {
		o.Namespace = client.Namespace
		o.Cluster, err = dashboard.Watch(ctx, client)
	}
	if err != nil {
		return o, err
	}
	o.Scope, o.Context, o.User = d.scopeIn, d.clusterName(), d.userName(ctx, client)
	return o, nil
}

// clusterName is the kubeconfig's context, unless a flag leads to another cluster than that of the context.
func (d *dashboardCommand) clusterName() string {
	// The file has been loaded before, to connect.
	config, _ := d.config.ToRawKubeConfigLoader().RawConfig()
	return cmp.Or(*d.config.APIServer, *d.config.ClusterName, *d.config.Context, config.CurrentContext)
}

func (d *dashboardCommand) userName(ctx context.Context, client *kube.Client) string {
	name, err := client.User(ctx)
	if err != nil {
		d.warn(fmt.Sprintf("your user name is not known, so your own releases may be listed as waiting for you: %v", err))
	}
	return name
}
