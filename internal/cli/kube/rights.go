package kube

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Right is a verb of RBAC on a resource. With no name it is for every object, and with no namespace for every namespace.
type Right struct{ Verb, Group, Resource, Namespace, Name string }

// May asks the API server whether the user has a right.
func (c *Client) May(ctx context.Context, right Right) (bool, error) {
	review, err := c.authorization.SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: right.Verb, Group: right.Group, Resource: right.Resource, Namespace: right.Namespace, Name: right.Name,
		}},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}

// User is the name by which the API server knows the user, and so the one that a release records.
func (c *Client) User(ctx context.Context) (string, error) {
	review, err := c.authentication.SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return review.Status.UserInfo.Username, nil
}
