// Package billing meters usage, and turns it into invoices.
//
// A Meter counts in memory and saves running totals: one hourlyUsage for each tenant, hour and process run. Storage and
// partitions are sampled into one for each tenant and hour, which holds each topic's peak. Every figure only rises, so
// two copies are merged by taking the larger, and saving or copying one twice changes nothing. That is why usage is
// never overcounted.
//
// The Ledger, in the control store, holds every region's usage. A region on another NATS saves to an outbox of its own,
// which is emptied into the ledger whenever that can be reached.
//
// An hourlyUsage carries the prices in force when it was begun, so a change of price leaves past hours alone.
//
// Another program can use [Prices], and the functions that pick invoices or write CSV, with what package client returns. [Ledger],
// [Meter] and [SpendWatch] are Weir's own wiring: they need a connection of an internal type, so no other program can open one.
package billing
