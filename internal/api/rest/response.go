package rest

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
)

// The headers that Marathon adds, and that a standby adds when it passes a request on.
const (
	ViaHeader        = "X-Marathon-Via"
	ForwardedHeader  = "X-Forwarded-For"
	DeploymentHeader = "Marathon-Deployment-Id"
	LeaderHeader     = "X-Marathon-Leader"
)

// maxWarnings keeps the headers within what proxies and clients accept.
const maxWarnings = 10

// Response is a handler's answer. With a handler, the other fields are unused.
type Response struct {
	Status int
	// Body is JSON, or nil.
	Body       *Body
	Deployment string
	// Kept says that a cache has the body too, so that dropping it would free nothing.
	Kept   bool
	pinned bool
	// location is a path on this server.
	location string
	handler  http.Handler
}

// Message is an answer that is only a sentence.
type Message struct {
	Message string `json:"message"`
}

// OK answers with a value as JSON.
func OK(value any) (*Response, error) { return OKBody(JSONBody(value)) }

// OKBody answers with JSON that is written already.
func OKBody(b *Body) (*Response, error) { return &Response{Status: http.StatusOK, Body: b}, nil }

// Empty answers without a body.
func Empty(status int) (*Response, error) { return &Response{Status: status}, nil }

// Delegate leaves the answer to a handler that may be missing.
func Delegate(h http.Handler) (*Response, error) {
	if h == nil {
		return nil, ErrNoRoute
	}
	return &Response{handler: h}, nil
}

// Created turns the answer into a 201.
func (a *Response) Created(location string) *Response {
	a.Status, a.location = http.StatusCreated, location
	return a
}

// Send writes the answer, with the request's warnings.
func (a *Response) Send(r *Request) {
	if a.handler != nil {
		a.handler.ServeHTTP(r.Out, r.Request)
		return
	}
	header := r.Out.Header()
	if a.Deployment != "" {
		header.Set(DeploymentHeader, a.Deployment)
	}
	if a.location != "" {
		header.Set("Location", r.Absolute(a.location))
	}
	for _, warning := range First(r.Warnings, maxWarnings) {
		header.Add("Warning", "299 - "+strconv.Quote(warning.String()))
	}
	if more := len(r.Warnings) - maxWarnings; more > 0 {
		header.Add("Warning", fmt.Sprintf(`299 - "and %d more"`, more))
	}
	if a.Body == nil {
		r.Out.WriteHeader(a.Status)
		return
	}
	a.sendBody(r)
}

// Absolute returns the URL under which the client reaches a path.
func (r *Request) Absolute(path string) string {
	location := url.URL{Scheme: "http", Host: r.Host, Path: path}
	if r.TLS != nil {
		location.Scheme = "https"
	}
	return location.String()
}
