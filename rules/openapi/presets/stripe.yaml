# Stripe's customers, payments, refunds, payouts and subscriptions. stripe.openapi.yaml stands in for the spec.
# No reply shows a `client_secret`, with which a payment could be completed.
spec: https://raw.githubusercontent.com/stripe/openapi/master/openapi/spec3.json
id: api.stripe.com
prefix: stripe
variables:
  STRIPE_SECRET_KEY: optional
headers:
  Authorization: Bearer ${STRIPE_SECRET_KEY}
  Stripe-Version: 2026-12-16.endive
operations:
  GetBalance:
    class: read
    fields: livemode, available{amount, currency}, pending{amount, currency}
  GetCustomers:
    class: read
    fields: has_more, data{id, name, email, created}
  GetCustomersCustomer:
    class: read
    fields: &customer id, deleted, name, email, phone, description, balance, currency, delinquent, created, metadata
  GetPaymentIntents:
    class: read
    fields: has_more, data{id, amount, amount_received, currency, status, customer, description, created}
  GetPaymentIntentsIntent:
    class: read
    fields: &payment >-
      id, amount, amount_received, currency, status, customer, payment_method, latest_charge, description, receipt_email,
      error=last_payment_error.message, next_action=next_action.type, created, livemode, metadata
  GetRefunds:
    class: read
    fields: has_more, data{id, amount, currency, status, payment_intent, reason, created}
  GetPayouts:
    class: read
    fields: has_more, data{id, amount, currency, status, arrival_date, failure_message}
  GetDisputes:
    class: read
    fields: has_more, data{id, amount, currency, status, reason, payment_intent, due_by=evidence_details.due_by}
  GetInvoices:
    class: read
    fields: has_more, data{id, number, customer, status, total, amount_remaining, currency, due_date, created}
  GetSubscriptions:
    class: read
    fields: has_more, data{id, customer, status, prices=items.data[].price.id, cancel_at_period_end, created}
  GetProducts:
    class: read
    fields: has_more, data{id, name, active, default_price, description}
  GetPrices:
    class: read
    fields: >-
      has_more, data{id, product, active, unit_amount, currency, billing_scheme, interval=recurring.interval,
      interval_count=recurring.interval_count}

  PostCustomers: {class: write, risk: low, fields: *customer}
  PostCustomersCustomer: {class: write, risk: low, fields: *customer}
  DeleteCustomersCustomer: {class: delete, risk: high, fields: "id, deleted"}
  PostProducts: {class: write, risk: low, fields: "id, name, active"}
  PostPrices:
    class: write
    risk: low
    fields: id, product, unit_amount, currency, interval=recurring.interval, interval_count=recurring.interval_count
  PostPaymentIntents:
    class: purchase
    risk: low
    contacts: ["receipt_email?"]
    price: &amount
      argument: amount
      unit: minor
      currency_argument: currency
      # Stripe departs from ISO 4217 for ISK and MGA. Its manual gives UGX both no decimals and two, so we keep to
      # ISO's none, which cannot count too little.
      decimals: {CVE: 2, IDR: 2, ISK: 2, MGA: 0}
    fields: *payment
  PostPaymentIntentsIntentCancel: {class: write, risk: medium, fields: *payment}
  PostRefunds:
    class: purchase
    # Even with an amount, the currency is the payment's, which the arguments do not tell.
    price: unknown
    fields: id, amount, currency, status, payment_intent, failure_reason
  PostPayouts:
    class: purchase
    risk: medium
    price: *amount
    fields: id, amount, currency, status, arrival_date
  PostSubscriptions:
    class: purchase
    price: unknown
    fields: &subscription id, customer, status, latest_invoice, cancel_at_period_end, canceled_at
  DeleteSubscriptionsSubscriptionExposedId: {class: delete, risk: high, fields: *subscription}
