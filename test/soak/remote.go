package soak

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness/record"
	"github.com/kiln-operator/kiln/test/harness/relay"
)

// otherCluster is the sandbox itself, reached through a relay. With one etcd, the events of a release and of its pods
// can be put in order, so that the promises are judged as strictly as at home.
const otherCluster = "east"

func (s *story) addCluster(ctx context.Context) (err error) {
	if s.relay, err = relay.Start(s.sandbox); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = s.relay.Close() }) // The story is over.
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{otherCluster: {Server: s.relay.URL, CertificateAuthorityData: s.sandbox.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{otherCluster: {Token: s.operator.Config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{otherCluster: {Cluster: otherCluster, AuthInfo: otherCluster}},
		CurrentContext: otherCluster,
	})
	if err != nil {
		return err
	}
	return s.add(ctx, &corev1.Secret{ObjectMeta: s.meta(otherCluster + "-kubeconfig"), Data: map[string][]byte{"value": kubeconfig}})
}

// setCluster moves all of a release's targets to a cluster.
func setCluster(spec *api.BatchReleaseSpec, cluster string) {
	for i := range spec.Targets {
		spec.Targets[i].Cluster = cluster
	}
	for _, batch := range spec.Strategy.Batches {
		for i := range batch.Targets {
			batch.Targets[i].Cluster = cluster
		}
	}
}

// asIfLocal rewrites a record to what it would be if no release named another cluster.
func asIfLocal(events []record.Event) {
	for i, event := range events {
		switch object := event.Object.(type) {
		case *api.BatchRelease:
			r := object.DeepCopy()
			setCluster(&r.Spec, "")
			for i := range r.Status.Targets {
				r.Status.Targets[i].Cluster = ""
			}
			r.Status.Message = strings.ReplaceAll(r.Status.Message, "@"+otherCluster, "")
			events[i].Object = r
		case *record.Workload:
			w := *object
			w.ObjectMeta = *object.DeepCopy()
			delete(w.Labels, api.LabelRemote)
			events[i].Object = &w
		}
	}
}
