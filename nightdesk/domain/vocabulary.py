"""The words that carry grammar or ask a question, by language. They tell languages apart, and name no subject."""

_LISTS = {
    "en": """a about above after again all also am an and any are as at be because been before being between both
        but by can could did do does doing during each either else for from further had has have having he her
        here him his how however i if in into is it its itself just let many may me might more most much must my
        no nor not of off on once only or other our out over own s same shall she should so some such t than that
        the their them then there these they this those through to too under until up upon us very was we were
        what when where whether which while who whom whose why will with would you your""",
    "de": """aber als also am an auch auf aus bei beim bis da das dass dem den der deren des dessen die dies diese
        diesem diesen dieser dieses durch ein eine einem einen einer eines er es für gab gegen gibt haben hat hatte
        hatten ich ihr ihre ihrem ihren ihrer im in ins ist kann kein keine können lange man mit muss nach nicht
        noch nur ob oder sein seine seinem seinen seiner sich sie sind so soll sollte sollten um und unter viel
        viele vielen vom von vor wann war waren warum was welche welchem welchen welcher welches wem wen wenn wer
        werden weshalb wessen wie wieso wieviel wieviele wir wird wo wobei wodurch wofür woher wohin womit woran
        worauf woraus worden worin wovon wozu wurde wurden während zu zum zur zwischen über""",
    "es": """a adónde al ante como con cual cuando cuál cuáles cuándo cuánta cuántas cuánto cuántos cómo de del desde
        donde durante dónde el ella ellos en entre era eran es esa ese esta estaba estas este esto estos está están
        fue fueron ha había han hasta hay la las le les lo los me más no o para pero por porque puede pueden que
        quien quién quiénes qué se según ser si sido sin sobre son su sus también tiene tienen un una unos y""",
    "fr": """a au aux avait avec ce ces cette combien comment dans de des dont du elle elles en entre est et il ils
        je la laquelle le lequel les leur leurs mais ne nous on ont ou où par pas peut plus pour pourquoi qu quand
        que quel quelle quelles quels qui quoi sa se ses son sont sur un une vous y à étaient était été être""",
    "pt": """a ao aos as com como da das de do dos e ela ele em entre era está foi foram há mais mas na nas no nos
        não o onde os ou para pela pelo pode por porque quais qual quando quantas quanto quantos que quem se ser seu
        sobre sua são tem um uma à é""",
    "it": """a agli ai al alla anche che chi ci come con cosa cui da dal dalla degli dei del della delle di dove e
        era fu gli ha hanno i il in la le lo ma nel nella non o per perché più può qual quale quali quando quante
        quanti quanto questa questo si sono stata stato su sua sul suo tra un una uno è""",
    "ro": """a acest acesta această al ale ar au care ce cea cei cel cele cine cu cui cum când cât câte câți câţi
        că cărei cărui de despre din dintre după e era este fi fost la le lor lui mai nu o pe pentru poate prin sau
        se sunt să un unde unei unui în între şi și""",
    "nl": """aan als bij dat de deze die dit door een en er hebben heeft het hij hoe hoeveel in is kan maar met naar
        niet of om ook op te tot uit van voor waar waarom wanneer was wat welk welke werd werden wie worden wordt
        zijn""",
    "sv": """att av blev de den det en ett från för har hur i inte kan med mycket många när och om på som till vad
        var varför vem vilka vilken vilket är""",
    "da": """af at av ble blev de den der det en er et for fra har hva hvad hvem hvilke hvilken hvilket hvor hvordan
        hvorfor hvornår i ikke kan mange med når og om på som til var""",  # and Norwegian
    "fi": """ei että ja joka kanssa kuin kuinka kuka kun miksi mikä milloin missä mistä miten mitä monta mutta myös
        oli olivat on ovat paljon se sen tai tämä""",
    "pl": """ale był była było były co czy czym dla dlaczego do gdzie i ich ile ilu jak jaka jaki jakie jakim jego
        jest kiedy kto która które który którym na nie o od oraz po przez się są to w z za został że""",
    "cs": """a ale byl byla bylo byly co do jak jakou jaká jaké jaký je jeho jsou k kde kdo kdy kolik která které
        který na nebo o od po pro proč s se to v ve z za ze že""",
    "hu": """a az egy ez hogy hogyan hol hány is ki meg melyik mennyi mi mikor milyen mit miért nem vagy van volt
        és""",
    "tr": """ama arasında bir bu da daha de en gibi göre hangi hangisi hangisidir ile ise için kadar kaç kaçtır ki
        kim kimdi kimdir kime kimi kimin kimler mi mu mü mı nasıl ne neden nedir neler nelerdir nerede nereden
        neresidir nereye neydi neye neyi neyin niçin o olan olarak oldu olduğu sonra tarafından var vardı vardır ve
        veya zaman çok önce şu""",
    "id": """adalah akan apa apakah atau bagaimana berapa dalam dan dari dengan di ini itu kapan ke mana mengapa oleh
        pada sebagai siapa tidak untuk yang""",
    "vi": """ai bao bởi bị cho các cái có của cũng do gì hay hoặc khi không là làm mà một mấy nhiêu như nhưng những
        nào này ra rằng sao sẽ thì thế trong trên tại từ và vào vì về với đang đâu đã đó được đến để ở""",
    "ru": """а без был была были было быть в во где для до его ее если есть её же за зачем и из или им их к как
        какая какие каким какими каких каков какова каково каковы какого какое какой каком какому какую кем когда
        кого кому которая которые который кто куда ли может на не но о об он она они от откуда по почему при с
        сколько со также у чего чем чему через что чтобы чье чья чём эта эти это этот является
        від де коли скільки хто це чому що як яка який які і""",  # and Ukrainian
    "el": """ένα ένας έχει έχουν ή ήταν αν από αυτά αυτή αυτό για γιατί δεν είναι είχε η θα και κατά με μετά μια να
        ο οι οποία οποίο ποια ποιας ποιες ποιο ποιοι ποιον ποιος ποιου ποιους ποιων που πού πως πόσα πόσες πόση πόσο
        πόσοι πόσους πότε πώς σε στα στη στην στις στο στον στους τα τη την της τι τις το τον του τους των ως ότι""",
    "ar": """أن أو أي أين أية إلى إن التي الذي الذين بعد بماذا بين تلك تم ذلك على عن عندما في قبل قد كان كانت كم كيف
        لا لم لماذا ما ماذا ماهو ماهي متى مع من هذا هذه هل هم هو هي و يتم يمكن""",
    "he": "או איזה איזו איך איפה אם את גם הוא היא היה זה כי כמה לא למה מדוע מה מי מתי על עם של",
    "hi": """इस उस एक और कब कहाँ कहां का कि कितना कितनी कितने किन किया किस किसके किसकी किसका किसने किसे की के कैसे को कौन
        क्या क्यों गई गए गया जाता जाती जाते जो तक था थी थे नहीं ने पर भी
        में यह या लिए वह सा सी से हुआ हुई है हैं होता होती""",
    "ko": "누가 누구인가 몇 무엇 무엇을 무엇인가 무엇입니까 어느 어디 어디에 어떤 어떻게 언제 얼마나 왜",
    # These two have no spaces, so their words are found inside a question's runs.
    "zh": """为什么 为何 為什麼 什么时候 什麼時候 什么样 什么 什麼 哪一年 哪一个 哪一 哪些 哪个 哪個 哪里 哪裡 哪种 哪位
        哪年 哪 谁 誰 多少 多久 如何 怎么样 怎么 怎麼 怎样 怎樣 何时 何時 是否 几 吗 嗎 呢 的 了 是 在 被 和""",
    "th": """อะไร ใคร ที่ไหน เมื่อไหร่ เมื่อไร เมื่อใด ทำไม เหตุใด อย่างไร เท่าไหร่ เท่าไร เท่าใด กี่ ใด ไหน หรือไม่ ไหม คือ ของ ที่ และ
        เป็น ได้ ใน การ ความ จาก กับ ว่า ซึ่ง บ้าง""",
}
FUNCTION_WORDS = {language: frozenset(listed.split()) for language, listed in _LISTS.items()}

# On another language's list, but met in English text too.
ALSO_ENGLISH = frozenset(
    """ai al ale ante ar av care co com come con de del den die door dos el em en era est et fi ha hat hay ins la las
    lo los ma met mi mu na ne nu ob op os par pas pe plus po pour pro se sin son te um un van var ve war
    man per""".split()
)
