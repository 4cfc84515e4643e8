// Package upgrade takes a region from storage format 1 to format 2.
package upgrade
