package check

import (
	"context"
	"net/http"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/question"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=get

// endpointRights are those of a kind that embeds api.Endpoint.
var endpointRights = []Right{{Verb: "get", Resource: "secrets", NameField: "secretName"}}

// A server is an endpoint, ready to be asked.
type server struct {
	url    *url.URL
	client *http.Client
	// trace, if set, is told what each query gave.
	trace func(reading)
}

func secretsIn(c client.Reader) Secrets {
	return func(ctx context.Context, namespace, name string) (map[string][]byte, error) {
		var secret corev1.Secret
		err := c.Get(ctx, types.NamespacedName{Namespace: namespace, Name: name}, &secret)
		return secret.Data, err
	}
}

// askEndpoint calls ask with a client that logs in, and takes the credentials out of its answer.
func (r *Runner) askEndpoint(ctx context.Context, q question.Question, endpoint api.Endpoint,
	ask func(context.Context, server, question.Question) question.Answer,
) question.Answer {
	address, err := parseURL(endpoint.URL)
	if err != nil {
		return broken("url: %v", err)
	}
	var data map[string][]byte
	if endpoint.SecretName != "" {
		limited, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		if data, err = r.secrets(limited, q.SourceNamespace, endpoint.SecretName); err != nil {
			return clusterTrouble("reading Secret "+endpoint.SecretName, err)
		}
	}
	var hide redactor
	headers, err := headersOf(endpoint, data, &hide)
	if err != nil {
		return broken("Secret %s %v", endpoint.SecretName, err)
	}
	s := server{url: address}
	if s.client, err = httpClient(r.guard, endpoint.CA, "", headers); err != nil {
		return broken("ca: %v", err)
	}
	if r.trace != nil {
		// The trace is to show the URL's query, so it gets a copy from before that is added to hide.
		credentials := hide
		s.trace = func(result reading) {
			r.trace(Exchange{Query: oneLine(result.sent), Result: credentials.redact(result.String())})
		}
	}
	hide.addQuery(address)
	answer := ask(ctx, s, q)
	answer.Message = hide.redact(answer.Message)
	return answer
}
