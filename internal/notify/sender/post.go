package sender

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/notify"
	"github.com/kiln-operator/kiln/internal/notify/format"
	"github.com/kiln-operator/kiln/internal/phrase"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=get

const (
	requestTimeout = 10 * time.Second
	// replyBytes is how much of a reply is read.
	replyBytes = 4 << 10
)

// A hook is a hash of a URL and a token.
type hook [sha256.Size]byte

// findAddress reads a receiver's Secret, and sends nothing. If the fault is not Misconfigured, the Secret could not be read.
func findAddress(ctx context.Context, secrets client.Reader, namespace string, receiver api.Receiver) (format.Address, notify.Failure) {
	f, known := format.All[receiver.Format]
	if !known {
		return format.Address{}, misconfigured("this version of Kiln does not know the format %s", receiver.Format)
	}
	name, secret := receiver.SecretName, &corev1.Secret{}
	if err := secrets.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, secret); apierrors.IsNotFound(err) {
		return format.Address{}, misconfigured("Secret %s does not exist", name)
	} else if err != nil {
		return format.Address{}, notify.Failure{Error: fmt.Sprintf("Secret %s cannot be read: %s", name, phrase.Clip(err.Error(), phrase.DetailLength))}
	}
	to, err := f.Address(secret)
	if err != nil {
		return to, misconfigured("Secret %s %v", name, err)
	}
	return to, notify.Failure{}
}

// deliver makes one attempt. It reads the Secret each time, so that mending it is enough.
func (s *Sender) deliver(secretNamespace string, m format.Message) notify.Failure {
	reading, cancel := context.WithTimeout(s.life, s.timeout)
	defer cancel()
	to, failure := findAddress(reading, s.secrets, secretNamespace, m.Receiver)
	if failure.Error != "" {
		return failure
	}
	f := format.All[m.Receiver.Format]
	h := hook(sha256.Sum256([]byte(to.URL.String() + " " + to.Token)))
	if left := s.quietFor(h, 0); left > 0 {
		return notify.Failure{Error: "the receiver has asked for a pause", Fault: notify.RateLimited, RetryAfter: left}
	}
	web := &http.Client{
		Transport:     s.guard.Transport(&tls.Config{RootCAs: to.Roots, MinVersion: tls.VersionTLS12}, s.timeout),
		Timeout:       s.timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	for _, p := range f.Posts(m, to) {
		if failure := s.post(web, f, p, m.ID); failure.Error != "" {
			s.quietFor(h, failure.RetryAfter)
			return failure
		}
	}
	return notify.Failure{}
}

func (s *Sender) post(web *http.Client, f format.Format, p format.Post, id string) notify.Failure {
	request, err := http.NewRequestWithContext(s.life, http.MethodPost, p.URL.String(), bytes.NewReader(p.Body))
	if err != nil {
		return misconfigured("the url cannot be requested")
	}
	request.Header.Set("Content-Type", p.ContentType)
	request.Header.Set("User-Agent", "kiln")
	request.Header.Set("Idempotency-Key", id)
	if p.Authorization != "" {
		request.Header.Set("Authorization", p.Authorization)
	}
	response, err := web.Do(request)
	if err != nil {
		return explainError(err)
	}
	defer func() { _ = response.Body.Close() }()
	failure := explainReply(response, time.Now())
	if f.Read != nil {
		// The status has spoken for a reply whose body breaks off.
		body, _ := io.ReadAll(io.LimitReader(response.Body, replyBytes))
		f.Read(p, body, &failure)
	}
	return failure
}

// quietFor leaves a hook alone for at least some time, and returns how long that has still to last.
func (s *Sender) quietFor(h hook, least time.Duration) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(s.quiet, func(_ hook, until time.Time) bool { return !until.After(now) })
	if until := now.Add(least); least > 0 && until.After(s.quiet[h]) {
		s.quiet[h] = until
	}
	return max(s.quiet[h].Sub(now), 0)
}
