"""Articles, pronouns, prepositions, conjunctions and auxiliaries, by language.

A stop word that stays costs little, since IDF makes it light, while a content word that goes is
lost. So these lists leave out a word that is also a common noun or acronym (English "can" and
"it", French "été" and "or", Spanish "estado", German "Waren"), and the negations, on which many
classes turn ("without complications").
"""

_LISTS = {
    "arabic": """
        في من إلى الى على عن مع حتى منذ عند لدى و أو او ثم لكن بل أن ان إن إذا اذا لو لأن كما قد
        لقد هل ما ماذا كيف متى أين هو هي هم هن هما أنا أنت أنتم نحن هذا هذه ذلك تلك هؤلاء الذي
        التي الذين كان كانت كانوا يكون تكون له لها لهم به بها فيه فيها منه منها عليه عليها
    """,
    "armenian": """
        և եւ ու կամ բայց իսկ որ եթե թե քանի ես դու նա մենք դուք նրանք իմ քո նրա մեր ձեր նրանց իր
        այս այդ այն սա դա ով ինչ որը որոնք է են եմ ենք եք էր էին էի համար հետ մեջ վրա մասին ըստ նաև
    """,
    "basque": """
        eta edo ala baina baita ere ni zu hura gu zuek haiek hau hori hauek horiek nire zure bere
        gure haren honen horren nor zer zein non noiz nola bat batzuk da dira zen ziren du dute ditu
        zuen zuten naiz gara dut dugu dago daude hemen hor han
    """,
    "catalan": """
        el la els les l un una uns unes a al als de del dels d en amb per pel pels des fins entre
        i o però que si com quan perquè on jo tu ell ella nosaltres vosaltres ells elles em et es
        ens li ho hi se meu meva teu teva seva seus seves nostre nostra aquest aquesta aquests
        aquestes aquell aquella això què qui qual és són ser sóc està estan ha han he hem havia
    """,
    "czech": """
        a i nebo ale že aby když protože jako v ve na s z ze k ke o u do od po pro při za před nad
        pod mezi já ty on ona ono my vy oni se si mi mě ho mu jeho její jejich můj náš váš svůj své
        ten ta to tento tato toto tyto který která které kdo co kde jak je jsou jsem jsme jste být
        byl byla bylo byli bude budou by
    """,
    "danish": """
        og eller men at som når hvis fordi da end en et den det de denne dette disse i på til af
        med om fra ved hos under efter mod over jeg du han hun vi mig dig ham hende os jer dem sig
        din sin sit hans hendes vores deres hvem hvad hvor der her er var være været har havde
        blev bliver kan kunne skal skulle vil ville også
    """,
    "dutch": """
        de het een en of maar dat als dan omdat want dus in op aan van voor met bij naar uit om
        over door tot te ter tegen onder tussen ik jij je u hij zij ze wij we jullie mij me hem ons
        hun zich jouw uw zijn onze die dit deze wie wat waar welke er hier daar ben bent is wordt
        worden werd heb hebt heeft hebben had zal zou kunnen ook
    """,
    "english": """
        a an the this that these those each any some such both all
        i me my myself we our ours ourselves you your yours yourself yourselves he him his himself
        she her hers herself its itself they them their theirs themselves
        what which whom whose when where why how here there
        is are was were be been have has had having do does did doing would should could ought shall
        and or but if because as than so then while until whether
        of at by for with about against between into through during before after above below to from
        in on over under onto upon very too again s ll re ve
    """,
    "finnish": """
        ja tai vai sekä mutta että jos kun koska kuin eli sillä vaikka minä sinä hän me te he se ne
        minun sinun hänen meidän teidän heidän sen sitä siinä siitä niiden tämä tämän tätä nämä nuo
        joka jonka jota jotka joiden mikä mitä kuka olla olen olet on olemme olette ovat oli olivat
        ollut olisi kanssa mukaan myös
    """,
    "french": """
        le la les l un une des du de d au aux à en dans par pour sur sous avec chez entre et ou
        mais donc que qu qui quoi dont où si comme quand je j tu il elle on nous vous ils elles
        me te se lui leur leurs eux moi toi mon ma mes ta tes sa ses notre nos votre vos ce cet
        cette ces ceci cela celui celle ceux suis es sont êtes était étaient sera seront soit
        ai a avons avez ont avait avaient eu
    """,
    "german": """
        der die das des dem den ein eine einer eines einem einen und oder aber sowie dass daß weil
        wenn als wie ob denn in im ins an am auf aus bei beim mit nach von vom vor zu zum zur für
        durch gegen um über unter zwischen bis ich du er sie es wir ihr mich dich sich uns euch mir
        dir ihm ihn ihnen mein meine dein deine sein seine seiner ihre ihrer unser unsere dieser
        diese dieses diesem diesen welche welcher wer was wo bin bist ist sind war wird werden wurde
        wurden habe hat haben hatte hatten kann können auch
    """,
    "greek": """
        ο η το οι τα του της των τον την τη τους τις ένας μια μία ένα ενός μιας και κι ή αλλά ότι
        πως που αν όταν να θα σε στο στη στην στον στα στους στις από με για προς κατά μετά ως εγώ
        εσύ εμείς εσείς αυτός αυτή αυτό αυτοί αυτές αυτά μου σου μας σας οποίος οποία οποίο τι
        είναι είμαι ήταν έχει έχουν είχε
    """,
    "hindi": """
        का के की को में से पर ने तक लिए द्वारा और या तथा एवं लेकिन कि यदि तो भी ही मैं हम तुम आप यह
        वह ये वे इस उस इन उन इसके उसके उनके अपना अपने अपनी जो जिस क्या कौन है हैं हूँ था थे थी हो
        होता होती होते हुआ हुई हुए रहा रही रहे
    """,
    "hungarian": """
        a az egy és vagy de hogy ha mert mint is pedig illetve valamint én te ő mi ti ők ez ezt azt
        ezek azok ennek annak aki akik ami amely amelyek ahol amikor van vannak vagyok voltak lesz
        lenne által között szerint után előtt alatt felett mellett itt ott
    """,
    "indonesian": """
        dan atau serta tetapi namun bahwa karena jika kalau agar sehingga yang di ke dari pada
        kepada untuk dengan oleh dalam bagi tentang sebagai antara saya aku kamu anda dia ia kami
        kita mereka ini itu tersebut apa siapa adalah ialah akan telah sudah juga pun para sebuah
    """,
    "irish": """
        an na agus nó ach má go gur mar a ag ar as chuig de do faoi i in le ó roimh thar trí um sa
        san den don leis mé tú sé sí muid sinn sibh siad é í iad mo ár bhur seo sin cé cad is ba tá
        atá bhí bhfuil beidh
    """,
    "italian": """
        il lo la i gli le l un uno una di d a da in con su per tra fra del dello della dei degli
        delle dell al allo alla ai agli alle all dal dalla dai dalle dall nel nello nella nei negli
        nelle nell sul sulla sui sulle sull e ed o ma che se come quando perché io tu lui lei noi
        voi loro mi ti si ci vi ne mio mia tuo tua suo sua suoi sue nostro nostra questo questa
        questi queste quello quella chi cui quale è sono siamo erano ho ha hanno abbiamo aveva anche
    """,
    "lithuanian": """
        ir ar arba bei bet o tačiau kad jei nes kai kaip į iš su nuo iki prie po per apie ant už dėl
        pagal tarp aš tu jis ji mes jūs jie jos jo jų mano tavo savo mūsų jūsų tas ta tai šis ši
        kuris kuri kurie kas kur yra esu buvo bus būti
    """,
    "norwegian": """
        og eller men at som når hvis fordi da enn en ei et ein eit den det de dei denne dette disse
        i på til av for med om fra frå ved hos under etter mot over å jeg eg du han hun ho vi dere
        meg deg ham henne oss dem seg min din sin sitt hans hennes deres hvem hva hvor der her er
        var være vært har hadde ble blir kan kunne skal skulle vil ville også
    """,
    "persian": """
        و یا اما ولی که اگر چون تا را از به با در برای بر من تو او ما شما آنها ایشان خود این آن
        همین چه کجا است هست هستند بود بودند شد شده شود باشد می ها های هم نیز
    """,
    "polish": """
        i a oraz lub albo ale że żeby aby bo gdy jeśli czy jak w we na z ze do od o u po za dla przy
        przez przed nad pod między ja ty on ona ono my wy oni one się mi mnie go mu jego jej ich mój
        nasz swój ten ta to te tego tej tym który która które kto co gdzie jest są jestem być był
        była było były będzie także też
    """,
    "portuguese": """
        o a os as um uma uns umas de do da dos das em no na nos nas num numa por pelo pela pelos
        pelas para com ao aos à às entre sobre até e ou mas que se como quando porque eu tu ele ela
        nós eles elas você vocês me te lhe meu minha teu tua seu sua seus suas nosso nossa este esta
        estes estas esse essa isto isso aquele aquela quem qual é sou foi foram está estão há também
    """,
    "romanian": """
        și şi sau ori dar iar că să dacă când ca de la în din pe cu pentru prin spre între despre
        până după sub un o unui unei niște al a ale eu tu el ea ei ele se își îl le lui lor meu mea
        său sa nostru acest această acesta aceasta cel cea cei cele care ce cine unde este e sunt
        fi fost am au
    """,
    "russian": """
        и а но или либо что чтобы если как когда потому в во на с со к ко у о об от до из за по для
        при про над под через между я ты он она оно мы вы они меня мне тебя его ее её ему ей им их
        нас вас себя наш ваш свой этот эта это эти тот та то те который которая которое которые кто
        где был была было были быть будет бы же ли также
    """,
    "spanish": """
        el la los las lo un una unos unas a al de del en con por para entre desde hasta hacia según
        y e o u pero que si como cuando porque donde yo tú él ella nosotros vosotros ellos ellas
        usted ustedes me se nos le les mi mis tu tus su sus nuestro nuestra esta estos estas ese
        esa esos esas esto eso qué quien cual cuyo es son soy fue fueron está están he ha han hay
        había sido también
    """,
    "swedish": """
        och eller men att som när om eftersom än samt en ett den det de denna detta dessa i på till
        av för med från vid hos under efter mot över mellan jag du han hon vi ni mig dig honom henne
        oss er dem sig min din sin sitt hans hennes deras vem vad vilken där här är var varit har
        hade blev blir kan kunde ska skulle också
    """,
    "turkish": """
        ve veya ya yahut ile ama fakat ancak çünkü eğer ki de da mi mı mu mü için gibi kadar göre
        bir bu şu o bunlar şunlar onlar ben sen biz siz benim senin onun bizim sizin onların bunu
        onu ne kim hangi nasıl ise idi olan olarak
    """,
}
_OLDER_STEMMERS = {"porter": "english", "dutch_porter": "dutch"}


def stop_words_of(language: str) -> list[str]:
    """As they are written. A language with no list has none."""
    return _LISTS.get(_OLDER_STEMMERS.get(language, language), "").split()
