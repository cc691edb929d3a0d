package main

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

func memory(figure string, bytes, mostMiB float64) row {
	return row{figure, fmt.Sprintf("%g MiB", mostMiB), fmt.Sprintf("%.1f MiB", bytes/mebibyte), bytes <= mostMiB*mebibyte}
}

// bystanders runs a release among unrelated pods in its own namespace.
func (b *bench) bystanders(ctx context.Context) ([]row, error) {
	web := b.names(1)
	err := each(b.names(10000), func(n name) error {
		template := podOf(n, "other:1")
		pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.Namespace, pod.Name, pod.Spec.NodeName = n.Namespace, n.Name, "node-1"
		return b.client.Create(ctx, pod)
	})
	if err == nil {
		err = b.deploy(ctx, web, 10)
	}
	if err == nil {
		err = b.restart(ctx)
	}
	if err == nil {
		_, err = b.release(ctx, web, fiveBatches)
	}
	if err == nil {
		_, err = b.leaveIdle(ctx)
	}
	if err != nil {
		return nil, err
	}
	u, usageErr := b.usage(ctx)
	peak, peakErr := b.peak()
	idle := memory("Resident memory, idle, beside 10,000 unrelated pods", u.resident, 50)
	idle.measured += fmt.Sprintf(" (%.1f MiB at most, during a release)", peak/mebibyte)
	return []row{idle}, errors.Join(usageErr, peakErr)
}

// churn compares the operator after a first round of releases, which has opened its connections and
// filled its pools, with the same after a thousand more.
func (b *bench) churn(ctx context.Context) ([]row, error) {
	names := b.names(50)
	if err := b.deploy(ctx, names, 1); err != nil {
		return nil, err
	}
	after := func(rounds int) (usage, error) {
		for range rounds {
			if _, err := b.release(ctx, names, fiveBatches); err != nil {
				return usage{}, err
			}
			if err := b.client.DeleteAllOf(ctx, &api.BatchRelease{}, client.InNamespace(metav1.NamespaceDefault)); err != nil {
				return usage{}, err
			}
		}
		return b.usageAtRest(ctx)
	}
	first, err := after(1)
	if err == nil {
		err = b.saveHeap(ctx, ".first.heap")
	}
	if err != nil {
		return nil, err
	}
	last, err := after(20)
	grown := func(what string, from, to float64) row {
		return row{"After 1,000 releases: " + what, "+10%", fmt.Sprintf("%+.1f%% (%.0f to %.0f)", 100*(to-from)/from, from, to), to <= 1.1*from}
	}
	return []row{
		grown("live heap in KiB", first.heap/1024, last.heap/1024),
		grown("goroutines", first.goroutines, last.goroutines),
		grown("metric series", first.series, last.series),
	}, err
}
