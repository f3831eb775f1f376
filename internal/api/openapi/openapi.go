// Package openapi builds an OpenAPI 3.0 document from Go types, so that the
// document cannot drift from the code that reads and writes them.
package openapi

import (
	"net/http"
	"reflect"
	"strconv"
	"strings"
)

// Either stands for any one of its values.
type Either []any

// ListOf stands for a list of its value.
type ListOf [1]any

// Media stands for a body that is not JSON.
type Media string

// Parameter is a parameter in the path or the query.
type Parameter struct {
	Name        string  `json:"name"`
	In          string  `json:"in"`
	Description string  `json:"description"`
	Required    bool    `json:"required,omitempty"`
	Schema      *Schema `json:"schema"`
}

// Operation describes a route by a value of each type that it takes and gives. nil is no body.
type Operation struct {
	Method, Path, Summary string
	Parameters            []Parameter
	Body                  any
	Answers               map[int]any
	// Failure is the body for every other status.
	Failure any
	// Public means that it never needs credentials.
	Public bool
}

// Document marshals as the OpenAPI document.
type Document struct {
	OpenAPI string `json:"openapi"`
	Info    struct {
		Title       string `json:"title"`
		Version     string `json:"version"`
		Description string `json:"description"`
	} `json:"info"`
	Paths      map[string]map[string]operation `json:"paths"`
	Components struct {
		Schemas         map[string]*Schema           `json:"schemas"`
		SecuritySchemes map[string]map[string]string `json:"securitySchemes"`
	} `json:"components"`

	// forms are for the types that write their own JSON.
	forms map[reflect.Type]any
	name  func(reflect.Type) string
}

type operation struct {
	Summary     string                `json:"summary"`
	Parameters  []Parameter           `json:"parameters,omitempty"`
	RequestBody *content              `json:"requestBody,omitempty"`
	Responses   map[string]*content   `json:"responses"`
	Security    []map[string][]string `json:"security,omitempty"`
}

type content struct {
	Description string                       `json:"description"`
	Content     map[Media]map[string]*Schema `json:"content,omitempty"`
}

// New returns a document without operations. forms gives a stand-in value, or
// a *Schema, for each type that has its own JSON methods. name gives the name of a
// struct's schema.
func New(title, version, description string, forms map[reflect.Type]any, name func(reflect.Type) string) *Document {
	d := &Document{OpenAPI: "3.0.3", Paths: map[string]map[string]operation{}, forms: forms, name: name}
	d.Info.Title, d.Info.Version, d.Info.Description = title, version, description
	d.Components.Schemas = map[string]*Schema{}
	d.Components.SecuritySchemes = map[string]map[string]string{"basic": {"type": "http", "scheme": "basic"}, "bearer": {"type": "http", "scheme": "bearer"}}
	return d
}

// Add describes an operation.
func (d *Document) Add(op Operation) {
	out := operation{Summary: op.Summary, Parameters: op.Parameters, Responses: map[string]*content{"default": d.content("A refusal", op.Failure, output)}}
	if op.Body != nil {
		out.RequestBody = d.content("Unknown fields are ignored", op.Body, input)
	}
	for status, answer := range op.Answers {
		out.Responses[strconv.Itoa(status)] = d.content(http.StatusText(status), answer, output)
	}
	if !op.Public {
		out.Security = []map[string][]string{{"basic": {}}, {"bearer": {}}, {}}
	}
	if d.Paths[op.Path] == nil {
		d.Paths[op.Path] = map[string]operation{}
	}
	d.Paths[op.Path][strings.ToLower(op.Method)] = out
}

func (d *Document) content(description string, value any, way direction) *content {
	c := &content{Description: description, Content: map[Media]map[string]*Schema{}}
	choices, isChoice := value.(Either)
	if !isChoice && value != nil {
		choices = Either{value}
	}
	var asJSON Either
	for _, choice := range choices {
		if media, ok := choice.(Media); ok {
			c.Content[media] = map[string]*Schema{"schema": {Type: "string"}}
		} else {
			asJSON = append(asJSON, choice)
		}
	}
	if asJSON != nil {
		c.Content["application/json"] = map[string]*Schema{"schema": d.describe(asJSON, way)}
	}
	return c
}
