// The typed API, bad input, threads and memory.

package checks

import java.io.File
import java.nio.charset.CharacterCodingException
import java.util.stream.IntStream
import uniffi.parley.*

const val NOW = 1_790_000_000L

val engine = Engine()
val person = SecretKey.generate()
val agent = SecretKey.generate()
val order = Action("shop.example", Verb.COMMIT, "shop.order", "HASH", Risk.LOW, Money(1200, "USD"))

fun grant(vararg caveats: String) = person.issue(agent.publicKey(), caveats.toList(), NOW)

fun request(token: String, action: Action = order, by: SecretKey = agent) =
    Request(NOW, listOf(person.publicKey()), listOf(token), action, by.prove(action, NOW), usage = emptyMap())

fun expect(expected: Any?, actual: Any?) = check(expected == actual) { "expected $expected, got $actual" }

fun refused(start: String, work: () -> Any) {
    val error = runCatching(work).exceptionOrNull()
    check(error is ParleyException.BadRequest && error.message!!.startsWith(start)) { "expected $start, got $error" }
}

fun everyFactReachesTheEngine() {
    val facts = mapOf(
        """{"res":{"in":["order/1"]}}""" to order.copy(resources = listOf("order/1")),
        """{"contact":{"in":["a@shop.example"]}}""" to order.copy(contacts = listOf("a@shop.example")),
        """{"category":{"in":["books"]}}""" to order.copy(category = "books"),
        """{"geo":{"in":["FR"]}}""" to order.copy(country = "FR"),
        """{"args":{"qty":{"max":2}}}""" to order.copy(args = """{"qty": 2}"""),
    )
    for ((caveat, action) in facts) {
        expect(Verdict.ALLOW, engine.authorize(request(grant(caveat), action)).verdict)
        val without = engine.authorize(request(grant(caveat)))
        check(without.verdict != Verdict.ALLOW && without.need == listOf(caveat)) { without }
    }
    val actions = Verb.entries.map { order.copy(verb = it, target = "target") } +
        Risk.entries.map { order.copy(risk = it) } + order.copy(classes = ActionClass.entries)
    for (action in actions) expect(Verdict.ALLOW, engine.authorize(request(grant(), action)).verdict)
}

fun everySwitchReachesTheEngine() {
    val off = Standing(person.publicKey())
    val switches = mapOf(
        "granted" to off,
        "revoked" to off.copy(revoked = listOf(agent.publicKey())),
        "paused" to off.copy(paused = listOf(agent.publicKey())),
        "restricted" to off.copy(restricted = listOf(agent.publicKey())),
        "disconnected" to off.copy(disconnected = listOf("shop.example")),
        "payments_disabled" to off.copy(paymentsDisabled = true),
        "unverified" to off.copy(unverified = true),
    )
    for ((reason, standing) in switches) {
        expect(reason, engine.authorize(request(grant()).copy(standing = listOf(standing))).reason)
    }
}

fun aDelegatedBudgetIsCharged() {
    val helper = SecretKey.fromSeed(SecretKey.generate().exposeSeed())
    val token = agent.delegate(grant(), helper.publicKey(), listOf("""{"spend":{"max":2000,"currency":"USD"}}"""), NOW)
    val first = engine.authorize(request(token, by = helper))
    val counter = first.charges.single().counter
    expect(Charge(counter, 1200, 2000, null), first.charges.single())
    expect(helper.publicKey(), first.grant?.holder)

    val second = engine.authorize(request(token, by = helper).copy(usage = mapOf(counter to 1200)))
    expect(Verdict.REQUIRE_APPROVAL, second.verdict)
    expect(listOf(LimitUsage(counter, "USD", 1200, 2000)), second.limits)
    expect(AnsweringGrant(0, null, null, null, emptyList()), engine.authorize(request(token)).grant)
}

fun badInputThrowsAndTheNextCallWorks() {
    val good = request(grant())
    refused("trust[0]: ") { engine.authorize(good.copy(trust = listOf("nobody"))) }
    refused("now: ") { engine.authorize(good.copy(now = Long.MIN_VALUE)) }
    refused("usage: ") { engine.authorize(good.copy(usage = null)) }
    refused("action.cost.amount: ") { engine.authorize(good.copy(action = order.copy(cost = Money(-1, "USD")))) }
    for (args in listOf("[]", "NaN", """{"a":1,"a":2}""", "[".repeat(100_000))) {
        refused("action.args") { engine.authorize(good.copy(action = order.copy(args = args))) }
    }
    refused("caveats[1]") { grant("""{"exp":1}""", """{"per":{}}""") }
    refused("expected a seed") { SecretKey.fromSeed("\u0000") }

    // Not replaced by "?", which would make two different texts one.
    check(runCatching { engine.call("lens", "\"\ud800\"") }.exceptionOrNull() is CharacterCodingException)
    check(engine.call("lens", "1\u0000").startsWith("""{"error":"""))
    check(engine.call("lens", "[".repeat(128) + "]".repeat(128)).startsWith("""{"ok":"""))
    check(engine.call("lens", "[".repeat(129) + "]".repeat(129)).startsWith("""{"error":"""))
    check(runCatching { Engine.withCapacity(0u).apply { close() }.call("lens", "1") }.exceptionOrNull() is IllegalStateException)
    expect(Verdict.ALLOW, engine.authorize(good).verdict)
}

fun threadsShareAnEngine() {
    val token = grant("""{"per":{"max":99,"currency":"USD"}}""")
    val isAllowed = { cents: Int ->
        engine.authorize(request(token, order.copy(cost = Money(cents.toLong(), "USD")))).verdict == Verdict.ALLOW
    }
    expect((0..99).toList(), IntStream.range(0, 200).parallel().filter(isAllowed).toArray().toList())
}

/** The JVM's heap is fixed by its flags, so growth is native memory. */
fun memoryStaysFlat() {
    val text = "\"${"x".repeat(1000)}\""
    val known = request(grant()).copy(proof = null, holder = agent.publicKey())
    fun residentKilobytesAfter(calls: Int): Int {
        repeat(calls / 4) {
            check(engine.call("printable", text).length > 1000)
            check(engine.call("nope", text).startsWith("""{"error":"""))
            expect(Verdict.ALLOW, engine.authorize(known).verdict)
            refused("usage") { engine.authorize(known.copy(usage = null)) }
        }
        return File("/proc/self/status").readLines().single { it.startsWith("VmRSS") }.filter(Char::isDigit).toInt()
    }
    val warm = residentKilobytesAfter(20_000)
    val growth = residentKilobytesAfter(100_000) - warm
    println("memory grew by $growth kB over 100,000 calls")
    check(growth < 3000)
}

fun main() {
    everyFactReachesTheEngine()
    everySwitchReachesTheEngine()
    aDelegatedBudgetIsCharged()
    badInputThrowsAndTheNextCallWorks()
    threadsShareAnEngine()
    if (System.getProperty("os.name") == "Linux") memoryStaysFlat()
}
