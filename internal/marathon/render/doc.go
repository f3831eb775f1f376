// Package render writes the scheduler's records as Marathon's API shows them.
//
// It adds no key that Marathon lacks and leaves unset optional fields out, since
// some clients refuse anything else. Everything here is a pure function of
// immutable records. What comes in bulk is appended to a buffer; the struct
// types of those parts describe the result, for clients and the OpenAPI document.
package render
