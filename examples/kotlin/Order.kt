import uniffi.parley.*

fun main() {
    val person = SecretKey.generate()
    val agent = SecretKey.generate()
    val now = System.currentTimeMillis() / 1000

    // The person lets the agent shop for a day, and wants to be asked above 40 USD.
    val caveats = listOf(
        """{"svc": ["shop.example"]}""",
        """{"exp": ${now + 86_400}}""",
        """{"per": {"max": 4000, "currency": "USD"}}""",
    )
    val grant = person.issue(agent.publicKey(), caveats, now)

    // The agent asks the shop to commit an order of 52 USD.
    val order = Action("shop.example", Verb.COMMIT, "shop.order", "PROPOSAL_HASH", Risk.LOW, Money(5200, "USD"))
    val proof = agent.prove(order, now)
    val request = Request(now, listOf(person.publicKey()), listOf(grant), order, proof, usage = emptyMap())

    Engine().use { engine ->
        val decision = engine.authorize(request)
        println("${decision.verdict}: ${decision.message}")

        // The person approves exactly that, and the agent tries again.
        val approval = person.approve(decision.approval!!, now, expires = now + 600)
        val approved = engine.authorize(request.copy(statements = listOf(approval)))
        println("${approved.verdict}: reserve ${approved.charges.map { it.counter }}")
    }
}
