// Package cluster connects to the clusters that targets live in.
package cluster

import (
	"context"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	appsv1 "k8s.io/client-go/kubernetes/typed/apps/v1"
	autoscalingv1 "k8s.io/client-go/kubernetes/typed/autoscaling/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	policyv1 "k8s.io/client-go/kubernetes/typed/policy/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/kiln-operator/kiln/internal/document"
	"github.com/kiln-operator/kiln/internal/feed"
)

// Cluster is the clients of one API server.
type Cluster struct {
	// Remote is true for a cluster reached through a kubeconfig Secret.
	Remote    bool
	Documents document.Server
	// Dynamic is for writing back a whole object, of which a document may not have every field.
	Dynamic     dynamic.Interface
	Metadata    metadata.Interface
	Core        corev1.CoreV1Interface
	Apps        appsv1.AppsV1Interface
	Autoscaling autoscalingv1.AutoscalingV1Interface
	Policy      policyv1.PolicyV1Interface
	// Watches is nil if every feed has a watch of its own.
	Watches *feed.Shared

	ctx   context.Context
	nodes nodeWatch
}

// New connects to a cluster. Its shared watches end with ctx.
func New(ctx context.Context, config *rest.Config) (*Cluster, error) {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	return connect(ctx, config, client)
}

func connect(ctx context.Context, config *rest.Config, client *http.Client) (*Cluster, error) {
	// The API server's own fairness rules are the limit; a client-side one would only queue releases.
	config = rest.CopyConfig(config)
	config.QPS, config.RateLimiter = -1, nil
	c := &Cluster{ctx: ctx}
	var err error
	if c.Dynamic, err = dynamic.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	if c.Metadata, err = metadata.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	if c.Documents, err = document.NewServer(config, client); err != nil {
		return nil, err
	}
	config.ContentType = runtime.ContentTypeProtobuf
	if c.Core, err = corev1.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	if c.Apps, err = appsv1.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	if c.Autoscaling, err = autoscalingv1.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	if c.Policy, err = policyv1.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	return c, nil
}
