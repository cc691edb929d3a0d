// Package fakefleet has a dashboard's cluster in memory, for what is only drawn: a large fleet, odd text, rare states.
package fakefleet

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/dashboard"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/cli/steer"
	"github.com/kiln-operator/kiln/internal/view"
)

// Cluster is a dashboard.Cluster that does not change by itself.
type Cluster struct {
	dashboard.Reading
	// Rights stands in for RBAC. With nil the user has every right.
	Rights func(kube.Right) (bool, error)
}

// Of has these releases.
func Of(releases ...*api.BatchRelease) *Cluster {
	return &Cluster{Reading: dashboard.ReadingOf(view.Fleet{Releases: releases})}
}

// Dashboard shows the cluster to the user ana.
func (c *Cluster) Dashboard() *dashboard.Server {
	return dashboard.New(dashboard.Options{Cluster: c, Context: "prod", User: "ana", Scope: func(namespace string) string {
		if namespace == "" {
			return ""
		}
		return "-n " + namespace
	}})
}

// Read implements dashboard.Cluster.
func (c *Cluster) Read() dashboard.Reading { return c.Reading }

// May implements dashboard.Cluster.
func (c *Cluster) May(_ context.Context, right kube.Right) (bool, error) {
	if c.Rights == nil {
		return true, nil
	}
	return c.Rights(right)
}

// Steer edits a release in place, so nothing may read it meanwhile.
func (c *Cluster) Steer(_ context.Context, _ types.NamespacedName, uid types.UID, _ string, meant func(*api.BatchRelease) steer.Intent) (string, error) {
	for _, br := range c.Releases {
		if br.UID != uid {
			continue
		}
		edited := br.DeepCopy()
		said, err := meant(br).Edit(edited)
		if err == nil {
			br.Spec = edited.Spec
		}
		return said, err
	}
	return "", errors.New("there is no such release")
}
