package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/operator"
	"github.com/kiln-operator/kiln/hack/process"
	"github.com/kiln-operator/kiln/hack/sandbox"
	"github.com/kiln-operator/kiln/internal/cluster"
)

// bench is a sandbox with Kiln on it.
type bench struct {
	name, profiles, pprof string
	sandbox               *sandbox.Sandbox
	operator              *operator.Operator
	flags                 []string
	client                client.Client
	cluster               *cluster.Cluster
	// serial makes each image and name new.
	serial int
	// auditRead is how far the audit log has been read.
	auditRead int64
}

func start(ctx context.Context, s scenario, profiles string) (*bench, error) {
	port, err := process.FreePort()
	if err != nil {
		return nil, err
	}
	b := &bench{name: s.name, profiles: profiles, pprof: process.Loopback(port)}
	b.flags = slices.Concat([]string{"--pprof-bind-address=" + b.pprof}, s.flags)
	if b.sandbox, b.operator, err = operator.Launch(ctx, sandbox.Options{Audit: true, Throttled: s.throttled}, b.flags...); err != nil {
		return nil, err
	}
	scheme, config := runtime.NewScheme(), rest.CopyConfig(b.sandbox.Config)
	config.DisableCompression = true
	if err = errors.Join(api.AddToScheme(scheme), clientgoscheme.AddToScheme(scheme)); err == nil {
		b.client, err = client.New(config, client.Options{Scheme: scheme})
	}
	if err == nil {
		b.cluster, err = cluster.New(ctx, config)
	}
	if err != nil {
		return nil, errors.Join(err, b.stop())
	}
	return b, nil
}

func (b *bench) restart(ctx context.Context) error {
	b.operator.Stop()
	return b.operator.Start(ctx, b.flags...)
}

func (b *bench) stop() error {
	err := b.saveProfiles()
	b.operator.Close()
	return errors.Join(err, b.sandbox.Stop())
}

type name = types.NamespacedName

func metaOf(n name) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: n.Namespace, Name: n.Name} }

// names returns some that are new, in the default namespace.
func (b *bench) names(count int) []name { return b.namesIn(metav1.NamespaceDefault, count) }

func (b *bench) namesIn(namespace string, count int) []name {
	names := make([]name, count)
	for i := range names {
		b.serial++
		names[i] = name{Namespace: namespace, Name: fmt.Sprint("web-", b.serial)}
	}
	return names
}

// teamLabel is on the namespaces that namesOfTeams makes.
const teamLabel = "team"

// namesOfTeams makes namespaces, and returns some names in each.
func (b *bench) namesOfTeams(ctx context.Context, teams, each int) (names []name, err error) {
	for i := range teams {
		team := fmt.Sprint("team-", i)
		if err := b.client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: team, Labels: map[string]string{teamLabel: "true"}}}); err != nil {
			return nil, err
		}
		names = append(names, b.namesIn(team, each)...)
	}
	return names, nil
}

func each(names []name, do func(name) error) error {
	var group errgroup.Group
	group.SetLimit(16)
	for _, n := range names {
		group.Go(func() error { return do(n) })
	}
	return group.Wait()
}
