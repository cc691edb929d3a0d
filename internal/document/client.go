package document

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Server is an API server.
type Server struct{ rest rest.Interface }

// NewServer connects through an HTTP client that was made for the config.
func NewServer(config *rest.Config, client *http.Client) (Server, error) {
	config = dynamic.ConfigFor(config)
	config.GroupVersion, config.ContentType, config.AcceptContentTypes = nil, runtime.ContentTypeJSON, runtime.ContentTypeJSON
	c, err := rest.UnversionedRESTClientForConfigAndClient(config, client)
	return Server{c}, err
}

// Client is one resource of a named API group, in one namespace or, if that is empty, in all.
type Client struct {
	server    Server
	resource  schema.GroupVersionResource
	namespace string
}

// In returns the client of a resource.
func (s Server) In(namespace string, resource schema.GroupVersionResource) *Client {
	return &Client{server: s, resource: resource, namespace: namespace}
}

// In returns the client of the same resource in another namespace.
func (c *Client) In(namespace string) *Client { return c.server.In(namespace, c.resource) }

func (c *Client) request(verb string, options runtime.Object) *rest.Request {
	return c.server.rest.Verb(verb).AbsPath("apis", c.resource.Group, c.resource.Version).
		NamespaceIfScoped(c.namespace, c.namespace != "").Resource(c.resource.Resource).
		SpecificallyVersionedParams(options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

func do[T any](ctx context.Context, request *rest.Request) (*T, error) {
	result := request.Do(ctx)
	// Unlike Raw, Error gives the server's own Status.
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw()
	answer := new(T)
	if err := json.Unmarshal(body, answer); err != nil {
		return nil, fmt.Errorf("reading the API server's answer: %w", err)
	}
	return answer, nil
}

// Get reads an object.
func (c *Client) Get(ctx context.Context, name string) (*Document, error) {
	return do[Document](ctx, c.request(http.MethodGet, &metav1.GetOptions{}).Name(name))
}

// List reads the objects that match.
func (c *Client) List(ctx context.Context, options metav1.ListOptions) (*List, error) {
	list, err := do[List](ctx, c.request(http.MethodGet, &options))
	if err != nil {
		return nil, err
	}
	// The items of a built-in kind do not say what they are.
	for i := range list.Items {
		list.Items[i].TypeMeta = metav1.TypeMeta{APIVersion: list.APIVersion, Kind: strings.TrimSuffix(list.Kind, "List")}
	}
	return list, nil
}

// Create makes an object.
func (c *Client) Create(ctx context.Context, d *Document, options metav1.CreateOptions) (*Document, error) {
	body, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	return do[Document](ctx, c.request(http.MethodPost, &options).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body))
}

// Patch changes an object, or one of its subresources.
func (c *Client) Patch(ctx context.Context, name string, kind types.PatchType, patch []byte, options metav1.PatchOptions, subresource ...string) (*Document, error) {
	return do[Document](ctx, c.request(http.MethodPatch, &options).Name(name).SubResource(subresource...).SetHeader("Content-Type", string(kind)).Body(patch))
}

// Delete removes an object.
func (c *Client) Delete(ctx context.Context, name string, options metav1.DeleteOptions) error {
	body, err := json.Marshal(options)
	if err != nil {
		return err
	}
	return c.request(http.MethodDelete, &metav1.DeleteOptions{}).Name(name).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Error()
}
