// Package plan holds logical plans: what a query computes, and the tables that it reads.
package plan
