package sample

type service struct {
	name   string
	events []event // the most common first
}

// An event's message is already escaped for JSON.
type event struct{ level, logger, message string }

var services = []service{
	{"storefront", []event{
		{"INFO", "http.access", `@ \"GET /api/v2/products?page=# HTTP/1.1\" 200 in # ms`},
		{"INFO", "http.access", `@ \"POST /api/v2/cart/items HTTP/1.1\" 201 in # ms`},
		{"DEBUG", "session.store", `session refreshed from the cookie; it now expires in # minutes`},
		{"INFO", "search.query", `search for \"café crème\" matched # products in the main index`},
		{"WARN", "http.access", `@ \"GET /static/legacy/app.js HTTP/1.1\" 404 in # ms`},
		{"ERROR", "http.proxy", `upstream inventory closed the connection after # ms; answering 502`},
	}},
	{"checkout", []event{
		{"INFO", "orders.pipeline", `order moved from pending to reserved with # items in the basket`},
		{"INFO", "payments.client", `card authorised by the primary acquirer in # ms, no challenge`},
		{"DEBUG", "tax.rules", `applied the standard rate for the delivery address to # lines`},
		{"WARN", "payments.client", `the acquirer is slow to answer; trying again in # ms with the same key`},
		{"ERROR", "orders.pipeline", `payment declined: insufficient funds\n\tat authorise (payments.go:#)`},
	}},
	{"inventory", []event{
		{"INFO", "stock.ledger", `reserved # units at the north warehouse; # remain on the shelf`},
		{"DEBUG", "cache.lookup", `cache hit for the stock level of a product, written # seconds ago`},
		{"INFO", "db.pool", `connection returned to the pool after one transaction; # are idle`},
		{"WARN", "db.query", `slow query took # ms: SELECT sku, level FROM stock WHERE site = $1`},
		{"ERROR", "db.query", `deadlock detected while updating the stock table; rolled back after # ms`},
	}},
	{"accounts", []event{
		{"INFO", "auth.tokens", `access token issued to the web client at @ for 900 seconds`},
		{"INFO", "auth.login", `password accepted from @; second factor not required`},
		{"DEBUG", "profile.reader", `loaded the profile and its # saved preferences from a replica`},
		{"WARN", "auth.login", `wrong password from @; the account locks after five attempts`},
	}},
	{"mailer", []event{
		{"INFO", "queue.worker", `took a job from the outbound queue after # ms; # are waiting`},
		{"INFO", "smtp.delivery", `receipt handed to relay.example.net in # ms: 250 message accepted`},
		{"DEBUG", "templates", `rendered order-confirmation.html for the locale ja-JP (ご注文) in # ms`},
		{"WARN", "smtp.delivery", `relay.example.net deferred the message: 451 try again in # seconds`},
	}},
}
