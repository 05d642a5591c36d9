# The operations of the stripe preset, with the parameters that a model needs. Tests hold it against Stripe's own document.
openapi: 3.0.3
info: {title: Stripe, version: 2026-12-16.endive, description: "Customers, payments and subscriptions, with amounts in minor units such as cents"}
servers: [{url: "https://api.stripe.com"}]
components: {securitySchemes: {key: {type: http, scheme: bearer}}}
security: [{key: []}]

x-parts:
  - &limit {name: limit, in: query, schema: &int {type: integer}}
  - &after {name: starting_after, in: query, schema: &text {type: string}, description: "if has_more, the last id"}
  - &of_customer {name: customer, in: query, schema: *text}
  - &of_payment {name: payment_intent, in: query, schema: *text}
  - &active {name: active, in: query, schema: &bool {type: boolean}}
  - &customer {name: customer, in: path, required: true, schema: *text}
  - &intent {name: intent, in: path, required: true, schema: *text}
  - &once {name: Idempotency-Key, in: header, schema: *text}
  - &amount {type: integer, description: "in minor units: 500 is 5.00 USD, 5 ISK or 500 JPY"}
  - &currency {type: string, description: like usd}
  - &metadata {type: object, additionalProperties: *text}
  - &nested {metadata: &deep {style: deepObject, explode: true}, recurring: *deep, items: *deep}
  - &details
    content:
      application/x-www-form-urlencoded:
        encoding: *nested
        schema: {properties: {name: *text, email: *text, phone: *text, description: *text, metadata: *metadata}}

paths:
  /v1/balance:
    get: {operationId: GetBalance, summary: The money in the account}
  /v1/customers:
    get:
      operationId: GetCustomers
      summary: Customers, newest first
      parameters: [{name: email, in: query, schema: *text, description: "exact, capitals too"}, *limit, *after]
    post: {operationId: PostCustomers, summary: Add a customer, parameters: [*once], requestBody: *details}
  /v1/customers/{customer}:
    parameters: [*customer]
    get: {operationId: GetCustomersCustomer, summary: One customer}
    post: {operationId: PostCustomersCustomer, summary: Edit a customer, parameters: [*once], requestBody: *details}
    delete: {operationId: DeleteCustomersCustomer, summary: "Erase a customer for good, which ends their subscriptions"}
  /v1/payment_intents:
    get: {operationId: GetPaymentIntents, summary: "Payments, newest first", parameters: [*of_customer, *limit, *after]}
    post:
      operationId: PostPaymentIntents
      summary: Start a payment, and with confirm, charge it now
      parameters: [*once]
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            encoding: *nested
            schema:
              required: [amount, currency]
              properties:
                amount: *amount
                currency: *currency
                customer: *text
                payment_method: *text
                confirm: *bool
                off_session: {type: boolean, description: "with confirm, if the customer is away"}
                return_url: *text
                description: *text
                receipt_email: *text
                metadata: *metadata
  /v1/payment_intents/{intent}:
    get: {operationId: GetPaymentIntentsIntent, summary: One payment, parameters: [*intent]}
  /v1/payment_intents/{intent}/cancel:
    post:
      operationId: PostPaymentIntentsIntentCancel
      summary: Call off a payment that has not been collected
      parameters: [*intent, *once]
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              properties:
                cancellation_reason: {type: string, enum: [abandoned, duplicate, fraudulent, requested_by_customer]}
  /v1/refunds:
    get: {operationId: GetRefunds, summary: "Refunds, newest first", parameters: [*of_payment, *limit, *after]}
    post:
      operationId: PostRefunds
      summary: Give back a payment, all of it unless an amount is given
      parameters: [*once]
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            encoding: *nested
            schema:
              properties:
                payment_intent: *text
                charge: {type: string, description: in place of payment_intent}
                amount: *amount
                reason: {type: string, enum: [duplicate, fraudulent, requested_by_customer]}
                metadata: *metadata
  /v1/payouts:
    get: {operationId: GetPayouts, summary: "Payouts, newest first", parameters: [*limit, *after]}
    post:
      operationId: PostPayouts
      summary: Move money from the balance to the account's own bank
      parameters: [*once]
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            encoding: *nested
            schema:
              required: [amount, currency]
              properties: {amount: *amount, currency: *currency, description: *text, metadata: *metadata}
  /v1/disputes:
    get: {operationId: GetDisputes, summary: "Disputes, newest first", parameters: [*of_payment, *limit, *after]}
  /v1/invoices:
    get:
      operationId: GetInvoices
      summary: Invoices, newest first
      parameters:
        - *of_customer
        - {name: status, in: query, schema: {type: string, enum: [draft, open, paid, uncollectible, void]}}
        - *limit
        - *after
  /v1/subscriptions:
    get:
      operationId: GetSubscriptions
      summary: Subscriptions, without the canceled ones unless status says so
      parameters:
        - *of_customer
        - {name: status, in: query, schema: {type: string, enum: [active, all, canceled, past_due, trialing, unpaid]}}
        - *limit
        - *after
    post:
      operationId: PostSubscriptions
      summary: Bill a customer now and in every period
      parameters: [*once]
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            encoding: *nested
            schema:
              required: [customer, items]
              properties:
                customer: *text
                items: {type: array, items: {required: [price], properties: {price: *text, quantity: *int}}}
                trial_period_days: *int
                metadata: *metadata
  /v1/subscriptions/{subscription_exposed_id}:
    delete:
      operationId: DeleteSubscriptionsSubscriptionExposedId
      summary: End a subscription now
      parameters: [{name: subscription_exposed_id, in: path, required: true, schema: *text}]
  /v1/products:
    get: {operationId: GetProducts, summary: "Products, newest first", parameters: [*active, *limit, *after]}
    post:
      operationId: PostProducts
      summary: Add a product
      parameters: [*once]
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            encoding: *nested
            schema: {required: [name], properties: {name: *text, description: *text, metadata: *metadata}}
  /v1/prices:
    get:
      operationId: GetPrices
      summary: Prices
      parameters: [{name: product, in: query, schema: *text}, *active, *limit, *after]
    post:
      operationId: PostPrices
      summary: Give a product a price, which charges nobody
      parameters: [*once]
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            encoding: *nested
            schema:
              required: [product, unit_amount, currency]
              properties:
                product: *text
                unit_amount: *amount
                currency: *currency
                recurring:
                  required: [interval]
                  properties: {interval: {type: string, enum: [day, week, month, year]}, interval_count: *int}
