package check

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/egress"
	"github.com/kiln-operator/kiln/internal/question"
	"github.com/kiln-operator/kiln/internal/target"
)

const podsAtOnce = 16

var errPodFailed = errors.New("a pod has failed")

var podHTTPKind = Kind{
	Field:     "podHTTP",
	Rights:    []Right{{Verb: "get", Resource: "pods/proxy"}},
	is:        func(check api.Check) bool { return check.PodHTTP != nil },
	needsPods: true,
	validate:  validatePodHTTP,
	ask:       askPods,
}

func validatePodHTTP(_ *Runner, check api.Check) error {
	if _, err := parseURL("http://pod/" + strings.TrimPrefix(check.PodHTTP.Path, "/")); err != nil {
		return fmt.Errorf("path: %w", err)
	}
	if _, err := parseCA(check.PodHTTP.CA); err != nil {
		return fmt.Errorf("ca: %w", err)
	}
	return nil
}

func askPods(ctx context.Context, r *Runner, q question.Question, _ func(string)) question.Answer {
	var pods []target.Endpoint
	var owners []api.TargetRef
	for _, target := range q.Targets {
		pods, owners = append(pods, target.Pods...), append(owners, slices.Repeat([]api.TargetRef{target.Ref}, len(target.Pods))...)
	}
	if len(pods) == 0 {
		return nothingTested()
	}
	check := q.Check.PodHTTP
	client, err := httpClient(r.guard, check.CA, check.ServerName, nil)
	if err != nil {
		return broken("ca: %v", err)
	}

	// The first failure settles the answer and ends the other requests, which then rank below it.
	group, asking := errgroup.WithContext(ctx)
	group.SetLimit(podsAtOnce)
	answers := make([]question.Answer, len(pods))
	for i, pod := range pods {
		group.Go(func() error {
			answers[i] = askPod(asking, client, check, pod)
			answers[i].Target = owners[i]
			if answers[i].Verdict == question.Fail {
				return errPodFailed
			}
			return nil
		})
	}
	err = group.Wait()
	answer := question.Worst(answers, nil)
	if err == nil && answer.Verdict == question.Pass {
		return pass("%d of %d pods answered", len(pods), len(pods))
	}
	if _, query, _ := strings.Cut(check.Path, "?"); query != "" {
		answer.Message = redactor{query}.redact(answer.Message)
	}
	return answer
}

func askPod(ctx context.Context, client *http.Client, check *api.PodHTTPCheck, pod target.Endpoint) question.Answer {
	if pod.IP == "" {
		return undecided("pod %s has no address yet", pod.Name)
	}
	address, err := netip.ParseAddr(pod.IP)
	if err != nil {
		return broken("pod %s: %v", pod.Name, err)
	}
	port := check.Port.IntVal
	if check.Port.Type == intstr.String {
		port = pod.Ports[check.Port.StrVal]
		if port == 0 {
			return broken("pod %s has no port named %s", pod.Name, check.Port.StrVal)
		}
	}
	origin := strings.ToLower(cmp.Or(check.Scheme, "HTTP")) + "://" + net.JoinHostPort(address.String(), strconv.Itoa(int(port)))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, origin+"/"+strings.TrimPrefix(check.Path, "/"), nil)
	if err != nil {
		return broken("pod %s: %s", pod.Name, explain(err))
	}
	response, err := client.Do(request)
	if err != nil {
		// A pod that does not answer has failed, unless it was not given the chance.
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		if untrusted || errors.Is(err, egress.ErrNotAllowed) || ctx.Err() != nil {
			return broken("pod %s: %s", pod.Name, explain(err))
		}
		if hungUp(err) {
			return broken("pod %s closed the connection without an answer; its handler crashed, or a service mesh requires mTLS (then exempt the port, or use a job check)", pod.Name)
		}
		return fail("pod %s: %s", pod.Name, explain(err))
	}
	_ = response.Body.Close()
	if response.StatusCode == http.StatusTooManyRequests {
		return undecided("pod %s: %s", pod.Name, egress.StatusText(response.StatusCode))
	}
	if response.StatusCode/100 != 2 {
		return fail("pod %s: %s", pod.Name, egress.StatusText(response.StatusCode))
	}
	return pass("pod %s answered", pod.Name)
}

// hungUp reports whether a connection was accepted and then closed or reset, as a mesh's proxy does to a plain one.
func hungUp(err error) bool {
	// The library does not export its error for a connection that is closed before the request is written.
	return errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, io.EOF) ||
		strings.Contains(err.Error(), "server closed idle connection")
}
