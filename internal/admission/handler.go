package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/admission/rule"
)

// A handler runs one rule on a write in a namespace. It has no side effect, so dry runs need no care.
type handler func(ctx context.Context, namespace string, w rule.Write) error

// handlers are keyed by the paths that config/webhook/configuration.yaml names.
func handlers(p params) map[string]handler {
	return map[string]handler{
		"/config":         withoutParams(rule.Config),
		"/hold":           withoutParams(rule.Hold),
		"/keep-config":    withoutParams(rule.KeepConfig),
		"/keep-revision":  withoutParams(rule.KeepRevision),
		"/pin":            p.pin,
		"/record":         withoutParams(rule.Record),
		"/recreate":       p.recreate,
		"/route":          withoutParams(rule.Route),
		"/take-over":      withoutParams(rule.TakeOver),
		"/traffic":        p.traffic,
		"/without-kruise": withoutParams(rule.WithoutKruise),
	}
}

func withoutParams(apply func(rule.Write)) handler {
	return func(_ context.Context, _ string, w rule.Write) error {
		apply(w)
		return nil
	}
}

func (p params) pin(ctx context.Context, namespace string, w rule.Write) error {
	if owner := metav1.GetControllerOf(w.Object); owner != nil {
		takenOver := metadataOf(deploymentKind)
		err := p.Get(ctx, client.ObjectKey{Namespace: namespace, Name: owner.Name}, takenOver)
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		if err == nil && takenOver.UID == owner.UID {
			rule.FreePin(w.Object)
		}
	}
	rule.Pin(w.Object)
	return nil
}

func revisionList() *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(revisionKind.GroupVersion().WithKind(revisionKind.Kind + "List"))
	return list
}

// recreate reads from the API server: workloads are seldom created, and their saved revisions are many.
func (p params) recreate(ctx context.Context, namespace string, w rule.Write) error {
	if len(p.namespaces) > 0 && !slices.Contains(p.namespaces, namespace) {
		return nil
	}
	saved := revisionList()
	if err := p.live.List(ctx, saved, client.InNamespace(namespace), client.HasLabels{v1alpha1.LabelWorkload, v1alpha1.LabelPolicy}); err != nil {
		return err
	}
	rule.Recreate(w, saved.Items)
	return nil
}

func (p params) traffic(ctx context.Context, namespace string, w rule.Write) error {
	markers := revisionList()
	if err := p.List(ctx, markers, client.InNamespace(namespace)); err != nil {
		return err
	}
	if w.Object.GetKind() == revisionKind.Kind {
		rule.ActivateMarker(w, markers.Items)
	} else {
		rule.AddReadinessGate(w.Object, markers.Items)
	}
	return nil
}

// Handle answers with a patch of what the rule changed.
func (h handler) Handle(ctx context.Context, request admission.Request) admission.Response {
	write, err := decode(request)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if err := h(ctx, request.Namespace, write); err != nil {
		// Only rules that fail open read params, and a refusal would block the write in spite of that.
		// This happens in a namespace that the manager does not work in, and before it has started.
		return admission.Allowed(err.Error())
	}
	changed, err := write.Object.MarshalJSON()
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, changed)
}

func decode(request admission.Request) (rule.Write, error) {
	write := rule.Write{Object: &unstructured.Unstructured{}, User: request.UserInfo.Username}
	if err := write.Object.UnmarshalJSON(request.Object.Raw); err != nil {
		return write, fmt.Errorf("reading the object: %w", err)
	}
	if len(request.OldObject.Raw) > 0 {
		write.Old = &unstructured.Unstructured{}
		if err := write.Old.UnmarshalJSON(request.OldObject.Raw); err != nil {
			return write, fmt.Errorf("reading the old object: %w", err)
		}
	}
	if len(request.Options.Raw) > 0 {
		// CreateOptions has the same fields.
		var options metav1.UpdateOptions
		if err := json.Unmarshal(request.Options.Raw, &options); err != nil {
			return write, fmt.Errorf("reading the options: %w", err)
		}
		write.FieldManager = options.FieldManager
	}
	return write, nil
}
