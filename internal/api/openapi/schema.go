package openapi

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Schema is the part of JSON Schema that the document needs.
type Schema struct {
	Ref        string             `json:"$ref,omitempty"`
	Type       string             `json:"type,omitempty"`
	Format     string             `json:"format,omitempty"`
	Nullable   bool               `json:"nullable,omitempty"`
	Enum       []string           `json:"enum,omitempty"`
	Default    json.RawMessage    `json:"default,omitempty"`
	Items      *Schema            `json:"items,omitempty"`
	Properties map[string]*Schema `json:"properties,omitempty"`
	Required   []string           `json:"required,omitempty"`
	// AdditionalProperties is a *Schema, false or nil.
	AdditionalProperties any       `json:"additionalProperties,omitempty"`
	AnyOf                []*Schema `json:"anyOf,omitempty"`
}

// direction matters for structs. In output, the keys are exactly the fields, and
// those that JSON never omits are required. In input, tags say what is required,
// and null stands for an absent field.
type direction string

const (
	output direction = ""
	input  direction = "Input"
)

func (d *Document) describe(value any, way direction) *Schema {
	switch value := value.(type) {
	case *Schema:
		return new(*value)
	case ListOf:
		return &Schema{Type: "array", Items: d.describe(value[0], way)}
	case Either:
		if len(value) == 1 {
			return d.describe(value[0], way)
		}
		schema := &Schema{}
		for _, choice := range value {
			schema.AnyOf = append(schema.AnyOf, d.describe(choice, way))
		}
		return schema
	default:
		return d.describeType(reflect.TypeOf(value), way)
	}
}

func (d *Document) describeType(t reflect.Type, way direction) *Schema {
	if form, ok := d.forms[t]; ok {
		return d.describe(form, way)
	}
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return d.describeType(t.Elem(), way)
	case t.Implements(reflect.TypeFor[json.Marshaler]()):
		return &Schema{}
	case kind == reflect.String || t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return &Schema{Type: "string"}
	case kind == reflect.Bool:
		return &Schema{Type: "boolean"}
	case kind == reflect.Float64:
		return &Schema{Type: "number"}
	case kind == reflect.Slice:
		return &Schema{Type: "array", Items: d.describeType(t.Elem(), way)}
	case kind == reflect.Map:
		return &Schema{Type: "object", AdditionalProperties: d.describeType(t.Elem(), way)}
	case kind == reflect.Struct:
		return d.describeStruct(t, way)
	default:
		return &Schema{Type: "integer"}
	}
}

func (d *Document) describeStruct(t reflect.Type, way direction) *Schema {
	schema := &Schema{Type: "object", Properties: map[string]*Schema{}, Nullable: way == input}
	if way == output {
		schema.AdditionalProperties = false
	}
	if t.Name() == "" || strings.Contains(t.Name(), "[") {
		d.addFields(schema, t, way)
		return schema
	}
	name := d.name(t) + string(way)
	if d.Components.Schemas[name] == nil {
		d.Components.Schemas[name] = schema // first, since a type may hold itself
		d.addFields(schema, t, way)
	}
	return &Schema{Ref: "#/components/schemas/" + name}
}

func (d *Document) addFields(schema *Schema, t reflect.Type, way direction) {
	for _, field := range jsonFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "-" || !field.IsExported() {
			continue
		}
		name = cmp.Or(name, field.Name)
		property := d.describeType(field.Type, way)
		required := way == output && options == ""
		for rule := range strings.FieldsSeq(field.Tag.Get("schema")) {
			required = required || rule == "required" && way == input
			property.apply(rule)
		}
		property.Nullable = way == input && !required && property.Type != ""
		schema.Properties[name] = property
		if required {
			schema.Required = append(schema.Required, name)
		}
	}
}

// jsonFields lists a struct's fields with those that it embeds. Of two with one
// name, the later counts, so declare a field after the one that it hides.
func jsonFields(t reflect.Type) (fields []reflect.StructField) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	for field := range t.Fields() {
		if field.Anonymous && field.Tag.Get("json") == "" {
			fields = append(fields, jsonFields(field.Type)...)
		} else {
			fields = append(slices.DeleteFunc(fields, func(f reflect.StructField) bool { return f.Name == field.Name }), field)
		}
	}
	return fields
}

// apply takes over a rule from a `schema` tag of package spec, if it is an enum or a default.
func (s *Schema) apply(rule string) {
	switch key, value, _ := strings.Cut(rule, "="); {
	case key == "enum" && s.Type == "string":
		s.Enum = strings.Split(value, "|")
	case key == "default" && s.Type == "string":
		s.Default = json.RawMessage(strconv.Quote(value))
	case key == "default":
		s.Default = json.RawMessage(value)
	}
}
