package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/synonym"
)

// Object is one object of a file.
type Object struct {
	metav1.TypeMeta
	Name string
	// JSON is all of it. It lacks the type if that came from a list.
	JSON json.RawMessage
}

type visitor func(Object) error

// one visits one object, or all of a List or an array. The items of a typed list may leave out their type.
func (visit visitor) one(document json.RawMessage, implied metav1.TypeMeta) error {
	var head struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        struct {
			Name json.RawMessage `json:"name"`
		} `json:"metadata"`
		Items json.RawMessage `json:"items"`
	}
	if document[0] == '[' {
		return visit.all(document, metav1.TypeMeta{})
	}
	if document[0] != '{' {
		return errors.New("it is not a Kubernetes object")
	}
	if err := strictjson.UnmarshalCaseSensitivePreserveInts(document, &head); err != nil {
		return err
	}
	version, kind := cmp.Or(head.APIVersion, implied.APIVersion), cmp.Or(head.Kind, implied.Kind)
	switch {
	case version == "" || kind == "":
		return errors.New("it needs apiVersion and kind")
	case strings.HasSuffix(kind, "List") && head.Items != nil:
		return visit.all(head.Items, metav1.TypeMeta{APIVersion: version, Kind: strings.TrimSuffix(kind, "List")})
	}
	return visit(Object{metav1.TypeMeta{APIVersion: version, Kind: kind}, strings.Trim(string(head.Metadata.Name), `"`), document})
}

func (visit visitor) all(array json.RawMessage, implied metav1.TypeMeta) error {
	var items []json.RawMessage
	if err := json.Unmarshal(array, &items); err != nil {
		return errors.New("items is not a list")
	}
	for i, item := range items {
		if err := visit.one(item, implied); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}

func (c *Contents) add(object Object) error {
	version, kind, document := object.APIVersion, object.Kind, object.JSON
	group, _, _ := strings.Cut(version, "/")
	switch {
	case !strings.Contains(strings.ToLower(group), "kiln"):
		c.Others = append(c.Others, fmt.Sprintf("%s %s (%s)", kind, object.Name, version))
		return nil
	case version != api.GroupVersion.String():
		return fmt.Errorf("apiVersion %q is unknown; write %s", version, api.GroupVersion)
	case kind == "BatchRelease":
		return decode(document, &c.Releases, func(r *api.BatchRelease) api.Style { return r.Spec.Strategy.Style })
	case kind == "ReleasePolicy":
		return decode(document, &c.Policies, func(p *api.ReleasePolicy) api.Style { return p.Spec.Strategy.Style })
	case kind == "ReleaseClass":
		return decode(document, &c.Classes, func(rc *api.ReleaseClass) api.Style { return rc.Spec.Strategy.Style })
	case kind == "ClusterReleasePolicy":
		return decode(document, &c.ClusterPolicies, func(*api.ClusterReleasePolicy) api.Style { return "" })
	case kind == "ReleaseFreeze":
		return decode(document, &c.Freezes, func(*api.ReleaseFreeze) api.Style { return "" })
	}
	return fmt.Errorf("kind %q is unknown; write BatchRelease or ReleasePolicy, or else ReleaseClass, ClusterReleasePolicy or ReleaseFreeze", kind)
}

func decode[T any](document json.RawMessage, into *[]*T, styleOf func(*T) api.Style) error {
	object := new(T)
	problems, err := strictjson.UnmarshalStrict(document, object)
	for i, problem := range problems {
		if field, ok := errors.AsType[strictjson.FieldError](problem); ok && synonym.Field(field.FieldPath()) != "" {
			problems[i] = fmt.Errorf("%w; %s", problem, synonym.Field(field.FieldPath()))
		}
	}
	// The API server refuses these too, but not to someone who lacks the right to create.
	if style := string(styleOf(object)); synonym.StyleField(style) != "" {
		problems = append(problems, fmt.Errorf("spec.strategy.style cannot be %q; %s", style, synonym.StyleField(style)))
	}
	err = errors.Join(append(problems, err)...)
	if err == nil {
		*into = append(*into, object)
	}
	return err
}
