// Package kube is the plugin's access to a cluster: releases, policies and workloads by the names that
// people type. It asks no discovery, so another group's BatchRelease is never taken for Kiln's.
package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/gentype"
	authenticationv1 "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cluster"
	"github.com/kiln-operator/kiln/internal/egress"
)

// Client works in one namespace.
type Client struct {
	Namespace string
	// Planned are classes from a file, which take the place of the cluster's.
	Planned []*api.ReleaseClass

	rest   rest.Interface
	params runtime.ParameterCodec
	pool   *cluster.Pool

	authentication authenticationv1.AuthenticationV1Interface
	authorization  authorizationv1.AuthorizationV1Interface
}

// New connects. Its watches and its connections to other clusters end with ctx.
func New(ctx context.Context, config *rest.Config, namespace string) (*Client, error) {
	local, err := cluster.New(ctx, config)
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := api.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.QPS = -1
	c := &Client{Namespace: namespace, params: runtime.NewParameterCodec(scheme), pool: cluster.NewPool(ctx, local, egress.Guard{})}
	if c.authentication, err = authenticationv1.NewForConfig(config); err != nil {
		return nil, err
	}
	if c.authorization, err = authorizationv1.NewForConfig(config); err != nil {
		return nil, err
	}
	config.GroupVersion, config.APIPath = &api.GroupVersion, "/apis"
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	if c.rest, err = rest.RESTClientFor(config); err != nil {
		return nil, err
	}
	return c, nil
}

// In returns a client for another namespace.
func (c *Client) In(namespace string) *Client {
	other := *c
	other.Namespace = namespace
	return &other
}

// Releases is the namespace's releases.
func (c *Client) Releases() *gentype.ClientWithList[*api.BatchRelease, *api.BatchReleaseList] {
	return gentype.NewClientWithList("batchreleases", c.rest, c.params, c.Namespace,
		func() *api.BatchRelease { return &api.BatchRelease{} }, func() *api.BatchReleaseList { return &api.BatchReleaseList{} })
}

// Policies is the namespace's policies.
func (c *Client) Policies() *gentype.ClientWithList[*api.ReleasePolicy, *api.ReleasePolicyList] {
	return gentype.NewClientWithList("releasepolicies", c.rest, c.params, c.Namespace,
		func() *api.ReleasePolicy { return &api.ReleasePolicy{} }, func() *api.ReleasePolicyList { return &api.ReleasePolicyList{} })
}

// Ping asks the API server for something that every user may read, over the connection that the watches of releases use.
func (c *Client) Ping(ctx context.Context) error {
	return c.rest.Get().AbsPath("/version").Do(ctx).Error()
}

// Cluster returns the cluster that a target names. The empty name is the local one.
func (c *Client) Cluster(ctx context.Context, name string) (*cluster.Cluster, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 30*time.Second, fmt.Errorf("cluster %s: %w", name, cluster.ErrLoading))
	defer cancel()
	return c.pool.Connect(ctx, c.Namespace, name)
}

// Unserved explains the error of a request that is "not found" only if Kiln's API is missing.
func Unserved(err error) error {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || !errors.As(err, &status) {
		return err
	}
	if details := status.Status().Details; details != nil && details.Kind == "namespaces" {
		return fmt.Errorf("%w; name another with --namespace", err)
	}
	return fmt.Errorf("this cluster does not serve %s; install Kiln, or choose another cluster with --context", api.GroupVersion)
}
