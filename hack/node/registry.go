package node

import (
	"io"
	"log"
	"net"
	"net/http"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// StartRegistry serves an empty registry, kept in memory, at RegistryHost.
func StartRegistry() (stop func() error, err error) {
	listener, err := net.Listen("tcp", RegistryHost)
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
	go func() { _ = server.Serve(listener) }() // It returns when the server is closed.
	return server.Close, nil
}

// Push puts an image, or an index of images, in the registry.
func Push(reference string, image remote.Taggable) error {
	tag, err := name.NewTag(reference, name.Insecure)
	if err != nil {
		return err
	}
	// This transport uses no proxy.
	return remote.Push(tag, image, remote.WithTransport(&http.Transport{}))
}
