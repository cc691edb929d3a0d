package harness_test

import (
	"net/http"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	. "github.com/kiln-operator/kiln/test/harness"
	"github.com/kiln-operator/kiln/test/harness/proxy"
)

var _ = It("runs the operator under its ServiceAccount, also behind a proxy", Slow, func() {
	c := NewCluster(Options{NoKruise: true})
	who, err := kubernetes.NewForConfigOrDie(c.Operator().Process.Config).AuthenticationV1().SelfSubjectReviews().
		Create(c.Ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	Expect(err).NotTo(HaveOccurred())
	Expect(who.Status.UserInfo.Username).To(Equal("system:serviceaccount:kiln-system:kiln-manager"))

	first, proxied := c.Operator().Process.Pid(), &atomic.Bool{}
	p := c.Operator().Proxy()
	Expect(c.Operator().Process.Pid()).NotTo(Equal(first))
	p.SetRule(func(*http.Request) proxy.Fault {
		proxied.Store(true)
		return proxy.Fault{}
	})
	c.Operator().Restart()
	Eventually(proxied.Load).Should(BeTrue())
	Expect(c.Metrics()).To(ContainSubstring("go_goroutines"))

	web := Deployment.Create("web", Size(1), In(c))
	web.SetHold(api.HoldWatching)
	web.Apply(Image(V2))
	Expect(web.Get().Spec.Paused).To(BeTrue())
})
