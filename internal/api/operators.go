package api

import "github.com/weir/weir/internal/record"

// Role says what an operator may do.
type Role string

// The roles.
const (
	RoleAdmin  Role = "admin"
	RoleViewer Role = "viewer" // changes nothing, and takes no backup or profile
)

// OperatorSettings creates an operator.
type OperatorSettings struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
}

// Operator is a person or a program that runs the deployment.
type Operator struct {
	Name      string        `json:"name"`
	Role      Role          `json:"role"`
	Token     string        `json:"token,omitempty"` // only in the reply that creates it
	CreatedAt record.Millis `json:"created_at,omitempty"`
}

// OperatorList is all operators, by name.
type OperatorList struct {
	Operators []Operator `json:"operators"`
}

// Rotation is the outcome of a rotation of the master key.
type Rotation struct {
	Rotated bool `json:"rotated"` // false if the store was under the new key already
}
