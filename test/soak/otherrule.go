package soak

import (
	"context"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/operator"
)

const (
	// otherRuleLabel is on the namespaces whose writes the other rule sees.
	otherRuleLabel = "other-rule"
	denial         = "the soak denies this"
)

// otherRule is someone else's webhook. For each namespace, it can begin to change pod templates, and deny Kiln's writes for a while.
type otherRule struct {
	*httptest.Server
	mutating, denying sync.Map
}

func (o *otherRule) mutate(namespace string) { o.mutating.Store(namespace, true) }

func (o *otherRule) mutates(namespace string) bool {
	_, found := o.mutating.Load(namespace)
	return found
}

func (o *otherRule) deny(namespace string, denies bool) { o.denying.Store(namespace, denies) }

func (o *otherRule) Handle(_ context.Context, request admission.Request) admission.Response {
	denies, _ := o.denying.Load(request.Namespace)
	if denies == true && request.UserInfo.Username == "system:serviceaccount:"+operator.Namespace+":"+operator.ServiceAccount {
		return admission.Denied(denial)
	}
	if !o.mutates(request.Namespace) || request.Resource.Resource == "replicasets" || request.SubResource != "" {
		return admission.Allowed("")
	}
	var object unstructured.Unstructured
	var mutated []byte
	err := object.UnmarshalJSON(request.Object.Raw)
	if err == nil {
		err = unstructured.SetNestedField(object.Object, false, "spec", "template", "spec", "enableServiceLinks")
	}
	if err == nil {
		mutated, err = object.MarshalJSON()
	}
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, mutated)
}

func startOtherRule(ctx context.Context, c client.Client) (*otherRule, error) {
	o := &otherRule{}
	o.Server = httptest.NewTLSServer(&admission.Webhook{Handler: o})
	return o, c.Create(ctx, &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "other"},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name: "other.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
			ClientConfig:      admissionv1.WebhookClientConfig{URL: &o.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: o.Certificate().Raw})},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{otherRuleLabel: "true"}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				Rule: admissionv1.Rule{
					APIGroups: []string{"", api.GroupApps, api.GroupKruise}, APIVersions: []string{"*"},
					Resources: []string{"deployments", "statefulsets", "daemonsets", "clonesets", "replicasets", "pods/eviction"},
				},
			}},
		}},
	})
}

// mutated reports whether the other rule has changed a template.
func mutated(template corev1.PodSpec) bool { return template.EnableServiceLinks != nil }
