"""Prints what asyncpg gets. It sends and reads every value in binary."""

import asyncio

import asyncpg


async def main():
    async with asyncpg.create_pool(min_size=1, max_size=1) as pool:
        rows = await pool.fetch("SELECT * FROM kinds ORDER BY i4")
        print(await pool.copy_records_to_table("kinds", records=rows))
        marks = ", ".join(f"${i + 1}" for i in range(len(rows[0])))
        await pool.executemany(f"INSERT INTO kinds VALUES ({marks})", rows)
        print(await pool.fetch("SELECT * FROM kinds ORDER BY i4"))
        print(await pool.fetch("SELECT * FROM people WHERE id = ANY ($1) ORDER BY id", [1, 3]))
        print(await pool.fetch("SELECT place, $1::mood[] FROM shipments", ["sad", "glad"]))
        print(await pool.fetchval("SELECT $1::percent", 5))
        print(await pool.fetchval("SELECT $1::int4range", asyncpg.Range(1, 5)))

        async with pool.acquire() as conn:
            statement = await conn.prepare("SELECT name FROM people WHERE born < $1 LIMIT $2")
            print(statement.get_parameters(), statement.get_attributes())
            print(await statement.fetch(rows[0]["d"], 1))
            async with conn.transaction(isolation="repeatable_read", readonly=True):
                print([r async for r in conn.cursor("SELECT generate_series(1, 5)", prefetch=2)])
            # The driver prepares again when the server says that its statement is stale.
            print(await conn.fetch("SELECT * FROM shipments"))
            await conn.execute("ALTER TABLE shipments ADD COLUMN late bool")
            print(await conn.fetch("SELECT * FROM shipments"))
            try:
                await conn.execute("SELECT pg_sleep(60)", timeout=0.2)
            except asyncio.TimeoutError:
                print("timed out, then", await conn.fetchval("SELECT 1"))


asyncio.run(main())
