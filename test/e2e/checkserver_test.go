package e2e_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	hook "github.com/kiln-operator/kiln/api/webhook/v1alpha1"
	"github.com/kiln-operator/kiln/hack/sandbox/simulator"
	. "github.com/kiln-operator/kiln/test/harness"
)

// A checkServer answers webhook checks. A check passes unless it was given another answer by its name.
type checkServer struct {
	*httptest.Server

	mu      sync.Mutex
	answers map[string]http.HandlerFunc
	heard   []hook.Request
}

func startCheckServer() *checkServer { return startCheckServerWith(httptest.NewServer) }

func startCheckServerWith(start func(http.Handler) *httptest.Server) *checkServer {
	s := &checkServer{answers: map[string]http.HandlerFunc{}}
	s.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request hook.Request
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || r.Header.Get(hook.HeaderIdempotencyKey) != request.IdempotencyKey {
			http.Error(w, "not a check request", http.StatusBadRequest)
			return
		}
		s.mu.Lock()
		s.heard = append(s.heard, request)
		answer := s.answers[request.Check.Name]
		s.mu.Unlock()
		if answer != nil {
			answer(w, r)
		}
	}))
	DeferCleanup(func() {
		_ = s.Listener.Close()
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

func (s *checkServer) answer(check string, with http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers[check] = with
}

// requests returns those for one check, or with no name for all.
func (s *checkServer) requests(check string) []hook.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.heard), func(r hook.Request) bool { return check != "" && r.Check.Name != check })
}

func (s *checkServer) keys(check string) (distinct []string) {
	for _, request := range s.requests(check) {
		if !slices.Contains(distinct, request.IdempotencyKey) {
			distinct = append(distinct, request.IdempotencyKey)
		}
	}
	return distinct
}

func (s *checkServer) awaitRequests(check string, atLeast int) {
	GinkgoHelper()
	Eventually(func() int { return len(s.requests(check)) }, Patience, "20ms").Should(BeNumerically(">=", atLeast), "requests of check %s", check)
}

// check is the YAML of a check that asks this server. More is further fields, each followed by a comma.
func (s *checkServer) check(name, at, more string) string {
	return fmt.Sprintf(`{name: %s, at: %s, %s webhook: {url: %q}}`, name, at, more, s.URL)
}

func checkReply(status hook.Status, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(hook.Reply{Status: status, Message: message})
	}
}

func checkReplyCode(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

// podServers answers HTTP as the pods of the spec's namespace. A pod that starts unready, as with its option,
// turns ready once its server listens, as under a readiness probe.
type podServers struct {
	port int

	mu    sync.Mutex
	byIP  map[string]*corev1.Pod
	asked []string
}

func startPodServers(status func(*corev1.Pod) int) *podServers {
	GinkgoHelper()
	c, s := Here(), &podServers{byIP: map[string]*corev1.Pod{}}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		pod := s.byIP[r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr).IP.String()]
		s.asked = append(s.asked, pod.Name+r.URL.Path)
		w.WriteHeader(status(pod))
	})}
	// While this is held, nothing else has the port on every address.
	reserved, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	s.port = reserved.Addr().(*net.TCPAddr).Port
	pods, err := c.Client.Watch(c.Ctx, &corev1.PodList{}, client.InNamespace(c.Namespace))
	Expect(err).NotTo(HaveOccurred())
	stopped := make(chan struct{})
	go func() {
		defer GinkgoRecover()
		defer close(stopped)
		for event := range pods.ResultChan() {
			pod, ok := event.Object.(*corev1.Pod)
			if !ok || pod.Status.PodIP == "" || pod.DeletionTimestamp != nil || pod.Annotations[simulator.BehaviorAnnotation] != string(simulator.Unready) {
				continue
			}
			s.mu.Lock()
			listening := s.byIP[pod.Status.PodIP] != nil
			s.byIP[pod.Status.PodIP] = pod
			s.mu.Unlock()
			if !listening {
				listener, err := net.Listen("tcp", net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(s.port)))
				Expect(err).NotTo(HaveOccurred())
				go func() { _ = server.Serve(listener) }()
			}
			_ = c.Sandbox.SetBehavior(c.Ctx, pod.Namespace, pod.Name, simulator.Healthy) // The pod may have gone.
		}
	}()
	DeferCleanup(func() {
		pods.Stop()
		<-stopped
		_, _ = server.Close(), reserved.Close()
	})
	return s
}

func (s *podServers) option() Option {
	return Template(func(t *corev1.PodTemplateSpec) {
		t.Annotations = map[string]string{simulator.BehaviorAnnotation: string(simulator.Unready)}
		t.Spec.Containers[0].Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: int32(s.port)}}
	})
}

// requests lists what was got, as the pod's name and the path.
func (s *podServers) requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.asked)
}
